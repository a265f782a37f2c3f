package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// scriptVariable carries the command. As an argument, it would make the keeper a match for `pkill -f vllm`.
	scriptVariable = "GPUAGENT_KEPT_SCRIPT"
	// graceWithoutAgent is short, since whoever killed the agent may be about to use its GPUs.
	graceWithoutAgent = 2 * time.Second
	// A process that is stuck in a driver outlasts even SIGKILL. It is given up on after this time.
	killPatience = 30 * time.Second
)

// Keep is the keeper's process. It runs the command, and returns when everything that it started is gone.
func Keep(args []string, orders io.Reader, reports io.Writer) {
	script, isKeeper := os.LookupEnv(scriptVariable)
	if !isKeeper || len(args) != 1 {
		return
	}
	os.Unsetenv(scriptVariable)
	grace, _ := time.ParseDuration(args[0]) // Start wrote it
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a report to an agent that has died must not end the keeper
	adoptOrphans()

	shell := exec.Command("/bin/sh", "-c", script)
	shell.Stdout = os.Stderr
	shell.Stderr = os.Stderr
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		fmt.Fprintf(reports, "0\ncould not start: %v\n", err)
		return
	}
	group := shell.Process.Pid
	fmt.Fprintln(reports, group)
	ended := make(chan struct{})
	go reap(group, reports, ended)
	ordered, agentGone := watch(orders)
	select {
	case <-ended:
	case <-ordered:
	case <-signals:
	}
	endAll(group, grace, agentGone)
	select {
	case <-ended:
	case <-time.After(time.Second): // the shell is stuck, and there is no ending to report
	}
}

// watch closes ordered at the agent's first word or its death, and agentGone at its death.
func watch(orders io.Reader) (ordered, agentGone chan struct{}) {
	ordered, agentGone = make(chan struct{}), make(chan struct{})
	go func() {
		_, _ = orders.Read(make([]byte, 1))
		close(ordered)
		_, _ = io.Copy(io.Discard, orders)
		close(agentGone)
	}()
	return ordered, agentGone
}

// reap collects every child that ends, adopted ones too, and reports how the shell did.
func reap(shell int, reports io.Writer, ended chan<- struct{}) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid != shell {
			continue
		}
		if status.Signaled() {
			fmt.Fprintf(reports, "was ended by signal %d (%v)\n", status.Signal(), status.Signal())
		} else {
			fmt.Fprintln(reports, "exited with status", status.ExitStatus())
		}
		close(ended)
	}
}

// endAll sends SIGTERM once, and SIGKILL to whatever is left after the grace.
func endAll(group int, grace time.Duration, agentGone <-chan struct{}) {
	const probe = syscall.Signal(0)
	signalAll(group, syscall.SIGTERM)
	killAt := time.Now().Add(grace)
	for next := probe; signalAll(group, next) && time.Since(killAt) < killPatience; {
		select {
		case <-agentGone:
			agentGone = nil
			if time.Until(killAt) > graceWithoutAgent {
				killAt = time.Now().Add(graceWithoutAgent)
			}
		case <-time.After(50 * time.Millisecond):
		}
		if time.Now().After(killAt) {
			next = syscall.SIGKILL
		}
	}
}
