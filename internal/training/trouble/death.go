package trouble

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Cause is why a job failed.
type Cause string

// The causes.
const (
	ByException Cause = "exception"
	BySignal    Cause = "signal"
	OutOfMemory Cause = "out_of_memory"
	ByStall     Cause = "stall"
	ByExit      Cause = "exit"
)

// Death is how a rank failed. An agent puts the first on its host into that rank's job_end, as the attribute "death".
type Death struct {
	Cause Cause `json:"cause"`
	// Text goes on from the rank's name, as in "was killed by SIGKILL".
	Text   string   `json:"text"`
	Frames []string `json:"frames,omitempty"` // the innermost first
	AtNS   int64    `json:"at_ns"`
	// Followed says that it failed only for want of a peer.
	Followed bool `json:"followed,omitempty"`
}

// ParseDeath reads that attribute. It returns false if there is none, or if it is not one of ours.
func ParseDeath(attr []byte) (death Death, ok bool) {
	causes := []Cause{ByException, BySignal, OutOfMemory, ByStall, ByExit}
	if json.Unmarshal(attr, &death) != nil || !slices.Contains(causes, death.Cause) {
		return Death{}, false
	}
	death.Text = cut(death.Text, MaxFailureText)
	death.Frames = trimFrames(death.Frames)
	return death, true
}

// Before reports whether d is the likelier cause of a job's failure than other.
func (d *Death) Before(other *Death) bool {
	if d.Followed != other.Followed {
		return other.Followed
	}
	return d.AtNS < other.AtNS
}

// These have the same numbers on every Unix.
var signalNames = map[int]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 9: "SIGKILL",
	11: "SIGSEGV", 13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM", 24: "SIGXCPU",
}

// DeathByStatus is all that a shell's exit status tells: above 128, it stands for a signal.
func DeathByStatus(status int, at int64) Death {
	const signalled, lastSignal = 128, 64
	signal := status - signalled
	if signal < 1 || signal > lastSignal {
		return Death{Cause: ByExit, Text: fmt.Sprintf("exited with status %d", status), AtNS: at}
	}
	name, isKnown := signalNames[signal]
	if !isKnown {
		name = fmt.Sprintf("signal %d", signal)
	}
	return Death{Cause: BySignal, Text: "was killed by " + name, AtNS: at}
}
