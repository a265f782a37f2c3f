package child

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// interruptFollows waits briefly for the agent's own SIGINT: the command may have died of Ctrl-C before we saw ours.
func interruptFollows(arrivals <-chan arrival) bool {
	timeout := time.After(250 * time.Millisecond)
	for {
		select {
		case a := <-arrivals:
			if a.signal == syscall.SIGINT {
				return true
			}
		case <-timeout:
			return false
		}
	}
}

// DieOfInterrupt ends the agent by SIGINT. A shell stops its script on Ctrl-C only if the program that it waits for
// dies of the signal; a status of 130 means to it that the program handled it. It returns where SIGINT cannot kill.
func DieOfInterrupt() {
	// The kernel spares a container's first process.
	if os.Getpid() == 1 || slices.Contains(ignored, syscall.SIGINT) {
		return
	}
	signal.Reset(syscall.SIGINT)
	_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
	time.Sleep(time.Second) // another thread may be the one that takes it
}
