// Package keeper runs a shell command so that none of its processes outlives the agent, even if the agent is killed.
//
// The command's parent is a second copy of the agent, the keeper, which reads a pipe from the first.
// However the agent ends, that pipe closes, and the keeper then ends everything under it.
package keeper

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Argument is the first with which the agent starts itself as a keeper. Its main must then call Keep with the others.
const Argument = "keep-command"

// succeeded is how the keeper words the end of a command that did.
const succeeded = "exited with status 0"

// Command is what to run.
type Command struct {
	Script string
	// Env is added to the agent's own.
	Env []string
	// Output takes standard output and standard error.
	Output *os.File
	// Grace is the time between SIGTERM and SIGKILL.
	Grace time.Duration
}

// Process is a command that has been started.
type Process struct {
	keeper *exec.Cmd
	orders io.Writer
	ending string
	// ended is closed when the command's shell has ended, and gone when all that it started have.
	ended, gone chan struct{}
}

// Start starts a command in a session of its own, where Ctrl-C does not reach it.
func Start(command Command) (*Process, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	// Under another name, it is spared by a `pkill -9 gpuagent`.
	keeper := &exec.Cmd{Path: self, Args: []string{"keeper", Argument, command.Grace.String()}}
	keeper.Env = append(append(os.Environ(), command.Env...), scriptVariable+"="+command.Script)
	keeper.Stderr = command.Output
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p := &Process{keeper: keeper, ended: make(chan struct{}), gone: make(chan struct{})}
	p.orders, err = keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	reports, err := keeper.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	go p.follow(bufio.NewScanner(reports))
	return p, nil
}

// follow reads the keeper's two lines: the command's process group, and how it ended.
func (p *Process) follow(reports *bufio.Scanner) {
	reports.Scan()
	group, _ := strconv.Atoi(reports.Text()) // it is 0 if the command did not start
	p.ending = "lost the process that kept it"
	if reports.Scan() {
		p.ending = reports.Text()
	}
	close(p.ended)
	if p.keeper.Wait() != nil && group > 1 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // the keeper was killed before it could
	}
	close(p.gone)
}

// Ended is closed when the command has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Ending waits for the command's end, and tells of it in words such as "exited with status 9".
func (p *Process) Ending() (words string, isSuccess bool) {
	<-p.ended
	return p.ending, p.ending == succeeded
}

// Stop ends the command and all that it started, and waits until they are gone.
func (p *Process) Stop() {
	_, _ = io.WriteString(p.orders, "\n") // the keeper may have ended already
	<-p.gone
}
