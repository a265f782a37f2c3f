package gpu

import (
	"cmp"
	"strings"
)

// Names that stand for an operator, where none launched the work.
const (
	GraphOperator = "(CUDA graph)"
	NoOperator    = "(no operator)"
)

// Work is an activity, with all that is needed to account for it and for the gap before it. Its numbers refer to Names.
type Work struct {
	Span
	Kernel, Stream, Message int32
	// Launch is the call that asked for it. It is the zero value if that is not in the trace.
	Launch Span
	// LaunchLabel names that call, and Operator what made it.
	LaunchLabel, Operator int32
	// Call is shared by the work of one call of an operator. It is negative for work that stands alone.
	Call int32
	// CallTime sums all the work of that call. It is set only where the operator has Flops.
	CallTime int64
	// Ranges are the annotations around its launch: on its own thread, and on the thread that waits for a backward pass.
	Ranges [2]int32

	// Gap is for how long the device had been idle.
	Gap int64
	// During is what the host did for most of the gap. Blame and Reason are about the part before the launch, if that is known.
	During, Blame int32
	Reason        Reason

	step int32 // among the device's, or none
}

// GapSpan is the idle stretch that the work ends. It may have no length.
func (w *Work) GapSpan() Span { return Span{Start: w.Start - w.Gap, End: w.Start} }

// CausesIn divides the part of the gap that lies in a window.
func (w *Work) CausesIn(window Span) IdleCauses {
	gap := w.GapSpan()
	idle := Overlap(gap, window)
	if w.Launch == (Span{}) {
		return IdleCauses{Unknown: idle}
	}
	before := func(moment int64) int64 { return Overlap(Span{Start: gap.Start, End: min(moment, gap.End)}, window) }
	began := before(w.Launch.Start)
	returned := before(w.Launch.End)
	return IdleCauses{LateLaunch: began, InLaunch: returned - began, Queued: idle - returned}
}

// Works yields the device's work in order of its start. The value is reused for the next.
func (d *LinkedDevice) Works(yield func(*Work) bool) {
	var w Work
	busyUntil := d.Start
	step := int32(none)
	for i, a := range d.activities.all {
		w = Work{Span: a.Span, Kernel: a.kernel, Stream: a.stream, Message: a.message, Operator: d.noLabel, Call: none, Gap: max(0, a.Start-busyUntil)}
		busyUntil = max(busyUntil, a.End)
		launcher := d.addOrigin(&w, a.scope, d.origins[i])
		if w.Gap > 0 {
			d.explainGap(&w, launcher)
		}
		// Work belongs to the step that launched it. Without a launch, it goes by its own start, or else with the work before it.
		if launcher != nil {
			step = stepAt(d.steps, w.Launch.Start)
		} else if at := stepAt(d.steps, w.Start); at != none {
			step = at
		}
		w.step = step
		if !yield(&w) {
			return
		}
	}
}

// addOrigin fills in the launch and what enclosed it. It returns the launching thread, or nil.
func (d *LinkedDevice) addOrigin(w *Work, scope int32, from origin) *thread {
	if from.launch == none {
		return nil
	}
	call := d.launches[scope].at(int(from.launch))
	t := d.Recording.threads[call.thread]
	w.Launch = call.Span
	w.LaunchLabel = call.label
	w.Call = d.firstLaunch[scope] + from.launch
	w.Ranges[0] = t.rangeAt(call.Start)
	if main := d.threads[0]; t.isAutograd && t != main && t.Process == main.Process {
		w.Ranges[1] = main.rangeAt(call.Start)
	}
	switch {
	case from.event != none:
		w.Operator = t.stacks[from.role].event(from.event).label
		w.Call = t.firstCall[from.role] + from.event
		operator := &d.names.Labels[w.Operator]
		w.Message = cmp.Or(w.Message, operator.message)
		if operator.Flops > 0 {
			w.CallTime = d.callTimes[w.Call]
		}
	case strings.Contains(d.names.Labels[call.label].Name, "GraphLaunch"):
		w.Operator = d.graphLabel
	}
	return t
}
