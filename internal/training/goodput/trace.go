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

// Viewers need the slices of a thread to nest, so what overlaps freely has threads of its own.
var traceThreads = []string{"spans", "phases", "background", "recorded phases"}

// Trace returns all that happened during the steps from first to last, in every attempt. A rank of -1 means all.
func (r *Run) Trace(first, last int64, rank int) (*Trace, error) {
	if err := r.settleAll(); err != nil {
		return nil, err
	}
	t := &Trace{BaseNS: never}
	var labels []TraceEvent
	for _, k := range r.state.timedRanks() {
		if rank >= 0 && k.Number != rank {
			continue
		}
		stretches, err := r.stretchesOf(k, first, last)
		if err != nil {
			return nil, err
		}
		if err := r.traceRank(t, k, stretches); err != nil {
			return nil, err
		}
		labels = append(labels, TraceEvent{Name: "process_name", Type: "M", Process: k.Number, Args: traceArgs{Name: "rank " + strconv.Itoa(k.Number)}})
		for thread, name := range traceThreads {
			labels = append(labels, TraceEvent{Name: "thread_name", Type: "M", Process: k.Number, Thread: thread + 1, Args: traceArgs{Name: name}})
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
func (r *Run) stretchesOf(k *rank, first, last int64) (stretches []stretch, err error) {
	attempt, count := -1, 0
	for _, w := range k.Windows {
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
			if at, _ := slices.BinarySearch(k.Starts, it.start+1); at != attempt {
				attempt, stretches = at, append(stretches, stretch{it.start, it.end})
			}
			open := &stretches[len(stretches)-1]
			if open.to, count = max(open.to, it.end), count+1; count > maxTraceEvents {
				return nil, ErrTooLarge
			}
		}
	}
	return stretches, nil
}

func (r *Run) traceRank(t *Trace, k *rank, stretches []stretch) error {
	overlaps := func(from, to int64) bool {
		return slices.ContainsFunc(stretches, func(s stretch) bool { return (from < s.to && to > s.from) || (from >= s.from && to <= s.to) })
	}
	taken := int64(always) // the end of the last window that was read
	for _, w := range k.Windows {
		if !slices.ContainsFunc(stretches, func(s stretch) bool { return w.From <= s.to && w.To > s.from }) {
			continue
		}
		items, err := r.itemsOf(w)
		if err != nil {
			return err
		}
		for _, it := range items {
			if !it.isWork() && it.start >= taken && overlaps(it.start, it.end) {
				t.Events, t.BaseNS = append(t.Events, r.traceEvent(k, it)), min(t.BaseNS, it.start)
			}
		}
		if taken = w.To; len(t.Events) > maxTraceEvents {
			return ErrTooLarge
		}
	}
	return nil
}

func (r *Run) traceEvent(k *rank, it item) TraceEvent {
	e := TraceEvent{
		Name: r.state.Names.List[it.name], Category: "span", Type: "X", Duration: float64(it.end-it.start) / 1e3,
		Process: k.Number, Thread: 1, Args: traceArgs{Failed: it.is(failed), Lost: it.is(lost)}, startNS: it.start,
	}
	switch it.kind {
	case phaseItem:
		e.Category, e.Thread = "phase", 2
	case eventItem:
		e.Category, e.Type = "event", "i"
	}
	if it.is(apart) {
		e.Thread += 2
	}
	if it.is(numbered) {
		e.Args.Step = new(it.step)
	}
	return e
}
