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
	// A launch that is late by less is one of many small ones, whatever the host did: an eager operator takes it 5 to 50 µs.
	smallDelay = 100_000
	// Up to this much is put down to dispatch, or to a queue that ran dry, unless the host did something else by name.
	dispatchDelay = 1_000_000
	// Recording a Python call costs the profiler about as much as a short call does. At one call in this time, that matters.
	denseFrames = 5_000
)

// doing is what the host did for most of a stretch. The zero value is nothing that was recorded.
type doing struct {
	hostEvent
	role Role
}

func (d doing) isKnown() bool { return d.label != 0 }

// covering is the innermost event that ran for over half of a stretch, or else the outermost such event with a telling name.
func (t *thread) covering(stretch Span, labels []Label) doing {
	var innermost, telling doing
	middle := stretch.Start + length(stretch)/2 // any such event runs then
	for role := range roles {
		s := &t.stacks[role]
		if s.count == 0 {
			continue
		}
		for at := range s.openAt(middle) {
			e := s.event(at)
			if Overlap(e.Span, stretch) <= length(stretch)/2 {
				continue
			}
			if !innermost.isKnown() || length(e.Span) < length(innermost.Span) {
				innermost = doing{*e, role}
			}
			if labels[e.label].reason != HostWork && length(e.Span) > length(telling.Span) {
				telling = doing{*e, role}
			}
		}
	}
	if telling.isKnown() {
		return telling
	}
	return innermost
}

// hostDuring asks the launching thread, if that is known, and then the device's others:
// while the main thread waits for a batch, the one that launches the backward pass does nothing.
func (d *LinkedDevice) hostDuring(stretch Span, launcher *thread) (best doing) {
	if launcher != nil {
		best = launcher.covering(stretch, d.names.Labels)
	}
	if best.isKnown() {
		return best
	}
	for _, t := range d.threads {
		if t == launcher {
			continue
		}
		found := t.covering(stretch, d.names.Labels)
		if found.isKnown() && (!best.isKnown() || length(found.Span) < length(best.Span)) {
			best = found
		}
	}
	return best
}

// explainGap says what the host did in the gap before a work, and why it was late.
func (d *LinkedDevice) explainGap(w *Work, launcher *thread) {
	gap := w.GapSpan()
	late := Span{Start: gap.Start, End: gap.Start + w.CausesIn(gap).LateLaunch}
	if length(late) > 0 {
		blamed := d.hostDuring(late, launcher)
		w.Blame = blamed.label
		w.Reason = d.whyLate(late, blamed, launcher)
	}
	if length(late) > length(gap)/2 {
		w.During = w.Blame
		return
	}
	during := d.hostDuring(gap, launcher)
	w.During = during.label
	// With no launch to go by, only what was over by the gap's end can have held the work up.
	if launcher == nil && during.End <= gap.End {
		w.Blame = during.label
		w.Reason = d.names.Labels[during.label].reason
	}
}

func (d *LinkedDevice) whyLate(late Span, blamed doing, launcher *thread) Reason {
	labels := d.names.Labels
	if reason := labels[blamed.label].reason; reason != HostWork {
		return reason
	}
	frames := &launcher.stacks[Frame]
	before := frames.begunBy(late.Start)
	if recorded := frames.begunBy(late.End) - before; int64(recorded)*denseFrames >= length(late) {
		return RecordingStacks
	}
	// A range or a function that ended before the launch was a job of its own.
	wasOtherJob := blamed.isKnown() && (blamed.role == Annotation || blamed.role == Frame) && blamed.End <= late.End
	if length(late) >= dispatchDelay || (wasOtherJob && length(late) >= smallDelay) {
		return HostWork
	}
	calls := &launcher.stacks[Call]
	if at := calls.innermost(late.Start); at != none && labels[calls.event(at).label].reason == Synchronising {
		return Synchronising
	}
	return SmallLaunches
}
