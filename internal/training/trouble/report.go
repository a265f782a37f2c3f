// Package trouble is what an agent tells the server about a job that pauses or dies, and whom that puts the blame on.
package trouble

import (
	"encoding/json"
	"errors"
	"strings"
)

// The names of the records that only an agent sends. All are metrics, so that they add nothing to a run's wall time.
const (
	// WatchRecord has a Report as its attrs.
	WatchRecord = "agent.watch"
	// StartRecord says that an agent has started its command.
	StartRecord = "agent.command_started"
	// TallyRecord has how many records the agent took from each of its "sources".
	TallyRecord = "agent.tally"
	// XidRecord is the number of an error that the driver reported for a "gpu" of a "host".
	XidRecord = "gpu.xid"
	// MemoryRecord is the bytes that a host's trainers hold, with the "room" that is left for them.
	MemoryRecord = "agent.trainer_memory"
)

// Limits on a report. What is beyond them is cut off.
const (
	MaxRanks       = 256
	MaxFrames      = 40
	MaxFrameText   = 200 // bytes
	MaxCollectives = 16
	MaxFailureText = 1500 // bytes
)

// Report says how the ranks under one agent are getting on. Without a Pause, they are not overdue.
type Report struct {
	Pause *Pause `json:"pause,omitempty"`
}

// Pause is a time without progress that has lasted far longer than is usual. It reaches to its record's time.
type Pause struct {
	// Number counts an agent's pauses.
	Number int   `json:"number"`
	FromNS int64 `json:"from_ns"`
	// Ended says that there was progress again.
	Ended bool `json:"ended,omitempty"`
	// Ranks are left out while they stay the same.
	Ranks []Rank `json:"ranks,omitempty"`
}

// State says why a rank does not answer. It is empty for one that does.
type State string

// The states.
const (
	Stopped   State = "stopped"    // by a signal or a debugger
	HoldsLock State = "holds_lock" // its stack came from the signal handler
	Exited    State = "exited"
	Unheard   State = "unheard"
)

// Rank is where one rank is during a pause.
type Rank struct {
	Number int   `json:"rank"`
	State  State `json:"state,omitempty"`
	Stack
	// InWorker says that Where and the first Frames are those of its loader's worker.
	InWorker bool `json:"in_worker,omitempty"`
}

// Stack is where a thread is.
type Stack struct {
	// Where is the innermost frame in the user's own code, as "function (file:line)".
	Where  string   `json:"where,omitempty"`
	Frames []string `json:"frames,omitempty"` // the innermost first
	// WaitsIn names the call that it is in, if that is one which may wait for other ranks.
	WaitsIn     string       `json:"waits_in,omitempty"`
	Collectives []Collective `json:"collectives,omitempty"`
}

// Collective is the one that a rank waits for in a process group, or else its last, from PyTorch's flight recorder.
type Collective struct {
	Group   string `json:"group"`
	Begun   int64  `json:"begun"` // how many the rank has begun in the group
	Number  int64  `json:"number"`
	Call    string `json:"call"`
	Pending bool   `json:"pending"`
	Uses    int    `json:"uses"` // how often the recorder has this call
}

// ParseReport reads the attrs of a WatchRecord that is dated at.
func ParseReport(attrs []byte, at int64) (Report, error) {
	var report Report
	if err := json.Unmarshal(attrs, &report); err != nil || report.Pause == nil {
		return Report{}, err
	}
	pause := report.Pause
	if pause.FromNS <= 0 || pause.FromNS > at {
		return Report{}, errors.New("the pause does not begin before its record")
	}
	pause.Ranks = pause.Ranks[:min(len(pause.Ranks), MaxRanks)]
	for i := range pause.Ranks {
		pause.Ranks[i].Trim()
	}
	return report, nil
}

// Trim brings a stack within the limits.
func (s *Stack) Trim() {
	s.Where = cut(s.Where, MaxFrameText)
	s.WaitsIn = cut(s.WaitsIn, MaxFrameText)
	s.Frames = trimFrames(s.Frames)
	s.Collectives = s.Collectives[:min(len(s.Collectives), MaxCollectives)]
	for i := range s.Collectives {
		c := &s.Collectives[i]
		c.Group = cut(c.Group, MaxFrameText)
		c.Call = cut(c.Call, MaxFrameText)
	}
}

func trimFrames(frames []string) []string {
	trimmed := []string{}
	for _, frame := range frames[:min(len(frames), MaxFrames)] {
		trimmed = append(trimmed, cut(frame, MaxFrameText))
	}
	return trimmed
}

func cut(text string, bytes int) string { return strings.ToValidUTF8(text[:min(len(text), bytes)], "") }
