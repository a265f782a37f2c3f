// Package child runs a command so that it cannot tell that it is wrapped: it has the
// agent's streams, terminal and process group, and gets each signal once.
package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// The shell's statuses for a command that does not start.
const (
	statusNotRunnable = 126
	statusNotFound    = 127
)

var passedOn = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU,
}

// Run runs a command to its end, and returns its status as a shell would: 128+N after signal N.
// An error says why it did not start. onSignal hears of each signal at once.
//
// The signals stay caught afterwards, so that a late one cannot cut the agent's last work short.
func Run(command *exec.Cmd, onSignal func()) (status int, err error) {
	// Catching a signal that nohup had us ignore would undo that for the command.
	wanted := slices.DeleteFunc(slices.Clone(passedOn), func(s syscall.Signal) bool { return signal.Ignored(s) })
	signals := catch(wanted, onSignal)
	group := startWitness(wanted)
	defer group.stop()

	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil // the user's own PATH names the current folder
	}
	select {
	case a := <-signals:
		return 128 + int(a.signal), fmt.Errorf("%v before the command could start", a.signal)
	default:
	}
	if err := command.Start(); err != nil {
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return statusNotFound, err
		}
		return statusNotRunnable, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case a := <-signals:
			if !group.saw(a) || !inOurGroup(command.Process) {
				_ = command.Process.Signal(a.signal) // it may have just ended
			}
		case err := <-ended:
			if command.ProcessState == nil {
				return statusNotRunnable, err
			}
			if state := command.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
				return 128 + int(state.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}

type arrival struct {
	signal syscall.Signal
	at     time.Time
}

func catch(signals []syscall.Signal, onSignal func()) <-chan arrival {
	const queue = 64
	caught, arrivals := make(chan os.Signal, queue), make(chan arrival, queue)
	for _, s := range signals {
		signal.Notify(caught, s)
	}
	go func() {
		for s := range caught {
			arrivals <- arrival{s.(syscall.Signal), time.Now()}
			onSignal()
		}
	}()
	return arrivals
}

func inOurGroup(p *os.Process) bool {
	group, err := syscall.Getpgid(p.Pid)
	return err == nil && group == syscall.Getpgrp()
}
