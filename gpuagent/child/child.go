// Package child runs a command so that it cannot tell that it is wrapped: it has the
// agent's streams, terminal, process group and ignored signals, and gets each signal once.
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

// The shell's statuses for a command that does not start, and for one that a signal ends.
const (
	statusNotRunnable = 126
	statusNotFound    = 127
	statusSignalled   = 128
)

var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU,
}

// Ending is how a command ended.
type Ending struct {
	// Status is what a shell would report: 128+N after signal N.
	Status int
	// Interrupted says that the agent got SIGINT and the command died of it.
	Interrupted bool
}

// Run runs a command to its end. An error says why it did not start. onSignal hears of each signal at once.
//
// The signals stay caught afterwards, so that a late one cannot cut the agent's last work short.
func Run(command *exec.Cmd, onSignal func()) (Ending, error) {
	caught := make(chan os.Signal, signalQueue)
	signal.Notify(caught, passedOn...)
	arrivals := timeArrivals(caught, onSignal)
	witness := startWitness(passedOn)
	defer witness.stop()

	for len(arrivals) > 0 {
		s := (<-arrivals).signal
		if !slices.Contains(ignored, s) {
			ending := Ending{Status: statusSignalled + int(s), Interrupted: s == syscall.SIGINT}
			return ending, fmt.Errorf("%v before the command could start", s)
		}
	}
	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil // the user's own PATH names the current folder
	}
	// The command inherits the ignored signals. They are still passed on afterwards, since it may set a handler.
	KeepIgnoring()
	err := command.Start()
	signal.Notify(caught, passedOn...)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return Ending{Status: statusNotFound}, err
	case err != nil:
		return Ending{Status: statusNotRunnable}, err
	}
	return wait(command, arrivals, witness)
}

// wait passes signals on until the command ends.
func wait(command *exec.Cmd, arrivals <-chan arrival, witness *witness) (Ending, error) {
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	gotInterrupt := false
	for {
		select {
		case a := <-arrivals:
			gotInterrupt = gotInterrupt || a.signal == syscall.SIGINT
			commandGotIt := witness.alsoGot(a) && inOurGroup(command.Process)
			if !commandGotIt {
				_ = command.Process.Signal(a.signal) // it may have just ended
			}
		case err := <-ended:
			if command.ProcessState == nil {
				return Ending{Status: statusNotRunnable}, err
			}
			state := command.ProcessState.Sys().(syscall.WaitStatus)
			if !state.Signaled() {
				return Ending{Status: state.ExitStatus()}, nil
			}
			interrupted := state.Signal() == syscall.SIGINT && (gotInterrupt || interruptFollows(arrivals))
			return Ending{Status: statusSignalled + int(state.Signal()), Interrupted: interrupted}, nil
		}
	}
}

const signalQueue = 64

type arrival struct {
	signal syscall.Signal
	at     time.Time
}

func timeArrivals(caught <-chan os.Signal, onSignal func()) <-chan arrival {
	arrivals := make(chan arrival, signalQueue)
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
