package gpu

import (
	"regexp"
	"slices"
)

// IdleCauses divide idle time by the state of the launch that ended each gap.
type IdleCauses struct {
	LateLaunch int64 `json:"late_launch_ns"` // the host had not asked yet
	InLaunch   int64 `json:"in_launch_ns"`   // the call had not returned
	Queued     int64 `json:"queued_ns"`      // the work was handed over, and had not started
	Unknown    int64 `json:"unknown_ns"`     // the launch is not in the trace
}

// Parts are the causes in the order of their fields.
func (c IdleCauses) Parts() [4]int64 { return [4]int64{c.LateLaunch, c.InLaunch, c.Queued, c.Unknown} }

// IdleCauseWords name the Parts.
var IdleCauseWords = [4]string{"launched late", "in the launch", "queued", "launch not recorded"}

// Main is the place of the largest of the Parts.
func (c IdleCauses) Main() int {
	parts := c.Parts()
	return slices.Index(parts[:], slices.Max(parts[:]))
}

func (c *IdleCauses) add(more IdleCauses) {
	c.LateLaunch += more.LateLaunch
	c.InLaunch += more.InLaunch
	c.Queued += more.Queued
	c.Unknown += more.Unknown
}

// Reason is why the host was late.
type Reason uint8

// The reasons. They are stored by number, so add new ones at the end.
const (
	HostWork Reason = iota // none of the others
	LoadingInProcess
	WaitingForLoader
	Compiling
	Saving
	Allocating
	Synchronising
	Profiling
	RecordingStacks
	SmallLaunches
	Reasons
)

// tellingNames are those of host events that explain a gap, whatever runs inside them.
var tellingNames = []struct {
	reason Reason
	match  *regexp.Regexp
}{
	{LoadingInProcess, regexp.MustCompile(`^enumerate\(DataLoader\)#_SingleProcess`)},
	{WaitingForLoader, regexp.MustCompile(`^enumerate\(DataLoader\)#_MultiProcess`)},
	{Compiling, regexp.MustCompile(`\(dynamo_timed\)$|^(?:cu|hip)(?:Module|Library)Load|^(?:cuda|hip)GraphInstantiate`)},
	{Saving, regexp.MustCompile(`^torch/serialization\.py\(\d+\): save$`)},
	{Allocating, regexp.MustCompile(`^(?:cuda|hip)(?:Malloc|Free|Host(?:Alloc|Malloc|Register))|^cuMem(?:Alloc|Create|Free|Map)`)},
	{Synchronising, regexp.MustCompile(`^(?:cuda|hip|cu)(?:Device|Stream|Event|Ctx)Synchronize|^aten::(?:item|nonzero|_local_scalar_dense)$|^hipMemcpyWithStream`)},
	{Profiling, regexp.MustCompile(`^Activity Buffer Request$|^Buffer Flush$|^torch/(?:autograd|profiler)/profiler\.py\(\d+\): (?:start|stop|step|_?start_trace|_transit_action)$`)},
}

func reasonIn(name string) Reason {
	for _, telling := range tellingNames {
		if telling.match.MatchString(name) {
			return telling.reason
		}
	}
	return HostWork
}

// The thresholds of the reasons that no name gives, in nanoseconds.
const (
	// A launch that is late by less is one of many small ones: an eager operator takes the host 5 to 50 µs.
	smallDelay = 100_000
	// After a wait for the GPU, this much delay is put down to the queue having run dry.
	refillDelay = 1_000_000
	// The profiler spends about a microsecond on each Python call that it records. At one call in this time, that matters.
	denseFrames = 5_000
)

// covering names the innermost event that ran for over half of a stretch, and the outermost such event with a telling name.
func (t *thread) covering(stretch Span, labels []Label) (innermost, telling *hostEvent) {
	middle := stretch.Start + length(stretch)/2 // any such event runs then
	for role := range t.stacks {
		s := &t.stacks[role]
		if len(s.events) == 0 {
			continue
		}
		for at := range s.openAt(middle) {
			e := &s.events[at]
			if Overlap(e.Span, stretch) <= length(stretch)/2 {
				continue
			}
			if innermost == nil || length(e.Span) < length(innermost.Span) {
				innermost = e
			}
			if labels[e.label].reason != HostWork && (telling == nil || length(e.Span) > length(telling.Span)) {
				telling = e
			}
		}
	}
	return innermost, telling
}

// hostDuring is the label of what the host did for most of a stretch, or 0. It asks the launching thread, if that is known,
// and then the device's others: while the main thread waits for a batch, the one that launches the backward pass does nothing.
func (d *LinkedDevice) hostDuring(stretch Span, launcher *thread) int32 {
	labels := d.names.Labels
	var best *hostEvent
	ask := func(t *thread) {
		found, telling := t.covering(stretch, labels)
		if telling != nil {
			found = telling
		}
		if found != nil && (best == nil || length(found.Span) < length(best.Span)) {
			best = found
		}
	}
	if launcher != nil {
		ask(launcher)
	}
	if best != nil {
		return best.label
	}
	for _, t := range d.threads {
		if t != launcher {
			ask(t)
		}
	}
	if best == nil {
		return 0
	}
	return best.label
}

// explainGap says what the host did in the gap before a work, and why it was late.
func (d *LinkedDevice) explainGap(w *Work, launcher *thread) {
	gap := w.GapSpan()
	late := Span{Start: gap.Start, End: gap.Start + w.CausesIn(gap).LateLaunch}
	if length(late) > 0 {
		w.Blame = d.hostDuring(late, launcher)
		w.Reason = d.whyLate(late, w.Blame, launcher)
	}
	w.During = w.Blame
	if length(late) <= length(gap)/2 {
		w.During = d.hostDuring(gap, launcher)
	}
	if launcher == nil {
		w.Blame = w.During
		w.Reason = d.names.Labels[w.During].reason
	}
}

func (d *LinkedDevice) whyLate(late Span, blame int32, launcher *thread) Reason {
	labels := d.names.Labels
	if reason := labels[blame].reason; reason != HostWork {
		return reason
	}
	frames := &launcher.stacks[Frame]
	before := frames.begunBy(late.Start)
	if recorded := frames.begunBy(late.End) - before; int64(recorded)*denseFrames >= length(late) {
		return RecordingStacks
	}
	calls := &launcher.stacks[Call]
	at := calls.innermost(late.Start)
	beganInWait := at != none && labels[calls.events[at].label].reason == Synchronising
	switch {
	case beganInWait && length(late) < refillDelay:
		return Synchronising
	case length(late) < smallDelay:
		return SmallLaunches
	}
	return HostWork
}
