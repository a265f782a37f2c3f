package child

import (
	"os/signal"
	"syscall"
)

// ignored lists the signals that were ignored when the agent started, as after nohup or a shell's empty trap.
// The command must inherit that, as it would without the agent.
var ignored = listIgnored()

func listIgnored() []syscall.Signal {
	const lastSignal = 64
	var signals []syscall.Signal
	for s := syscall.Signal(1); s <= lastSignal; s++ {
		// Ignoring SIGCHLD would discard the command's status, and Go schedules with SIGURG. Neither kills by default.
		if s != syscall.SIGCHLD && s != syscall.SIGURG && ignoredAtStart(s) {
			signals = append(signals, s)
		}
	}
	return signals
}

// KeepIgnoring ignores the signals that were ignored when the agent started. Go's runtime installs its own handlers
// for most of them, and a signal that has a handler is reset to its default in every program that is started.
func KeepIgnoring() {
	for _, s := range ignored {
		signal.Ignore(s)
	}
}
