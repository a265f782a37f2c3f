package gpu

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
)

// stepMarkers are those of the PyTorch profiler, vLLM and SGLang.
var stepMarkers = [...]*regexp.Regexp{
	regexp.MustCompile(`^ProfilerStep#`),
	regexp.MustCompile(`^execute_(?:\d+_)?context_`),
	regexp.MustCompile(`^step\[`),
}

// stepMarker is the place in stepMarkers of the one that a name matches, or -1.
func stepMarker(name string) int {
	return slices.IndexFunc(stepMarkers[:], func(marker *regexp.Regexp) bool { return marker.MatchString(name) })
}

// Step is a marked iteration, timed on the host.
type Step struct {
	Name   string `json:"name"`
	Start  int64  `json:"start_ns"`
	Length int64  `json:"length_ns"`

	thread *thread
}

func (s Step) span() Span { return Span{Start: s.Start, End: s.Start + s.Length} }

// DeviceStep is a step as one device saw it.
type DeviceStep struct {
	Step
	// Window is the step's stretch of the device's time. It is later than the step where the host runs ahead.
	Window Span `json:"window"`
	// Activities counts those that were launched in the step, and Time sums them.
	Activities int   `json:"activities"`
	Time       int64 `json:"time_ns"`
}

// findSteps returns the steps in order. Where two programs mark the same iterations, only the finer marks count.
func (r *Recording) findSteps() []Step {
	var byMarker [len(stepMarkers)][]Step
	for _, t := range r.threads {
		// Before 2022, annotations were recorded as operators.
		for _, role := range []Role{Annotation, Operator} {
			for _, e := range t.stacks[role].all {
				if label := &r.names.Labels[e.label]; label.IsStep {
					marker := stepMarker(label.Name)
					byMarker[marker] = append(byMarker[marker], Step{Name: label.Name, Start: e.Start, Length: length(e.Span), thread: t})
				}
			}
		}
	}
	steps := slices.MaxFunc(byMarker[:], func(a, b []Step) int { return cmp.Compare(len(a), len(b)) })
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.Start, b.Start) })
	return steps
}

// stepAt is the place of the step that runs at a moment, or none.
func stepAt(steps []Step, moment int64) int32 {
	at := sort.Search(len(steps), func(i int) bool { return steps[i].Start > moment }) - 1
	if at < 0 || steps[at].span().End <= moment {
		return none
	}
	return int32(at)
}

// stepTally follows a device's work through its steps.
type stepTally []DeviceStep

func newStepTally(steps []Step) stepTally {
	var tally stepTally
	for _, step := range steps {
		step.thread = nil
		tally = append(tally, DeviceStep{Step: step})
	}
	return tally
}

func (t stepTally) add(w *Work) {
	step := &t[w.step]
	if step.Activities == 0 {
		step.Window = w.Span
	}
	step.Window.End = max(step.Window.End, w.End)
	step.Activities++
	step.Time += length(w.Span)
}

// done widens each window from the step's work to the idle time around it, as far as the step itself reaches.
func (t stepTally) done() []DeviceStep {
	earlierEnd := int64(-maxTime)
	for i := range t {
		step := &t[i]
		if step.Activities == 0 {
			step.Window = step.span()
			continue
		}
		step.Window.Start = min(step.Window.Start, max(step.Start, earlierEnd))
		step.Window.End = max(step.Window.End, step.span().End)
		earlierEnd = step.Window.End
	}
	return t
}
