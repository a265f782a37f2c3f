package goodput

import (
	"slices"
	"strconv"

	"stallwatch/internal/fault"
)

// maxTraceEvents keeps a trace small enough to build at once, and for a viewer to open.
const maxTraceEvents = 300_000

// Why there is no trace.
var (
	ErrNoSteps  = fault.New(fault.NotFound, "the run has no step in that range")
	ErrTooLarge = fault.New(fault.Invalid, "those steps have over %d records; choose fewer steps, or one rank", maxTraceEvents)
)

// Trace is in Chrome's Trace Event Format, which Perfetto opens. A rank is a process.
type Trace struct {
	Events []TraceEvent `json:"traceEvents"`
	// BaseNS is the instant from which the events' microseconds count.
	BaseNS int64 `json:"baseTimeNanoseconds"`
}

// TraceEvent is one entry of a Trace.
type TraceEvent struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Type     string    `json:"ph"`
	Start    float64   `json:"ts"`
	Duration float64   `json:"dur"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Args     traceArgs `json:"args"`

	startNS int64
}

type traceArgs struct {
	Name   string `json:"name,omitempty"`
	Step   *int64 `json:"step,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Lost   bool   `json:"lost,omitempty"`
}

// traceThreads names the threads from 1. Viewers need the events of a thread to nest,
// so background spans and recorded phases, which overlap freely, have threads of their own.
var traceThreads = []string{"spans", "phases", "background", "recorded phases"}

// Trace returns all that happened during the steps from first to last, in every attempt. An onlyRank of -1 means all.
func (r *Run) Trace(first, last int64, onlyRank int) (*Trace, error) {
	if err := r.countAllPending(); err != nil {
		return nil, err
	}
	t := &Trace{BaseNS: plusInf}
	var labels []TraceEvent
	for _, rank := range r.state.timedRanks() {
		if onlyRank >= 0 && rank.Number != onlyRank {
			continue
		}
		stretches, err := r.stretchesOf(rank, first, last)
		if err != nil {
			return nil, err
		}
		if err := r.traceRank(t, rank, stretches); err != nil {
			return nil, err
		}
		process := "rank " + strconv.Itoa(rank.Number)
		labels = append(labels, TraceEvent{Name: "process_name", Type: "M", Process: rank.Number, Args: traceArgs{Name: process}})
		for thread, name := range traceThreads {
			labels = append(labels, TraceEvent{Name: "thread_name", Type: "M", Process: rank.Number, Thread: thread + 1, Args: traceArgs{Name: name}})
		}
	}
	if len(t.Events) == 0 {
		return nil, ErrNoSteps
	}
	for i := range t.Events {
		t.Events[i].Start = float64(t.Events[i].startNS-t.BaseNS) / 1e3
	}
	t.Events = append(t.Events, labels...)
	return t, nil
}

type stretch struct{ from, to int64 }

// stretchesOf gives, for each attempt that has some of the steps, the time from the first to the last.
func (r *Run) stretchesOf(rank *rankAccounts, first, last int64) (stretches []stretch, err error) {
	lastAttempt := -1
	count := 0
	for _, w := range rank.Windows {
		if w.Marks.Low > last || w.Marks.High < first {
			continue
		}
		items, err := r.itemsOf(w)
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			if !it.isStep() || it.start < w.From || it.step < first || it.step > last {
				continue
			}
			inAttempt, _ := slices.BinarySearch(rank.Starts, it.start+1)
			if inAttempt != lastAttempt {
				lastAttempt = inAttempt
				stretches = append(stretches, stretch{it.start, it.end})
			}
			current := &stretches[len(stretches)-1]
			current.to = max(current.to, it.end)
			count++
			if count > maxTraceEvents {
				return nil, ErrTooLarge
			}
		}
	}
	return stretches, nil
}

func (r *Run) traceRank(t *Trace, rank *rankAccounts, stretches []stretch) error {
	overlaps := func(from, to int64) bool {
		return slices.ContainsFunc(stretches, func(s stretch) bool { return (from < s.to && to > s.from) || (from >= s.from && to <= s.to) })
	}
	readUntil := int64(minusInf) // an item that began earlier was in a window that has been read
	for _, w := range rank.Windows {
		if !slices.ContainsFunc(stretches, func(s stretch) bool { return w.From <= s.to && w.To > s.from }) {
			continue
		}
		items, err := r.itemsOf(w)
		if err != nil {
			return err
		}
		for _, it := range items {
			if !it.isWork() && it.start >= readUntil && overlaps(it.start, it.end) {
				t.Events = append(t.Events, r.traceEvent(rank, it))
				t.BaseNS = min(t.BaseNS, it.start)
			}
		}
		readUntil = w.To
		if len(t.Events) > maxTraceEvents {
			return ErrTooLarge
		}
	}
	return nil
}

func (r *Run) traceEvent(rank *rankAccounts, it item) TraceEvent {
	e := TraceEvent{
		Name: r.state.Names.List[it.name], Category: "span", Type: "X", Duration: float64(it.end-it.start) / 1e3,
		Process: rank.Number, Thread: 1, Args: traceArgs{Failed: it.is(failed), Lost: it.is(lost)}, startNS: it.start,
	}
	switch it.kind {
	case phaseItem:
		e.Category = "phase"
		e.Thread = 2
	case eventItem:
		e.Category = "event"
		e.Type = "i" // an instant
	}
	if it.is(concurrent) {
		e.Thread += 2 // from spans to background, or from phases to recorded phases
	}
	if it.is(hasStep) {
		e.Args.Step = new(it.step)
	}
	return e
}
