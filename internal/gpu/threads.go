package gpu

import (
	"cmp"
	"iter"
	"slices"
)

// maxThreadsAsked bounds the threads on which the reason for each gap is looked for.
const maxThreadsAsked = 8

// findThreads picks the threads that drive the device, and the steps of their processes.
// Without launches, those are the busiest threads that could have made them.
func (d *LinkedDevice) findThreads(steps []Step) {
	all := d.Recording.threads
	weights := make([]int, len(all))
	inScope := make([]bool, len(d.launches))
	processes := map[int64]bool{}
	for i, from := range d.origins {
		scope := d.activities.at(i).scope
		inScope[scope] = true
		if from.launch != none {
			weights[d.launches[scope].at(int(from.launch)).thread]++
		}
	}
	for _, t := range all {
		if weights[t.index] > 0 {
			d.threads = append(d.threads, t)
			processes[t.Process] = true
		}
	}
	isOwn := func(t *thread) bool {
		if len(processes) > 0 {
			return processes[t.Process] && inScope[t.scope]
		}
		return inScope[t.scope] || t.Scope == 0
	}
	for _, t := range all {
		if len(processes) == 0 && isOwn(t) {
			d.threads = append(d.threads, t)
			weights[t.index] = t.stacks[Operator].count + t.stacks[Call].count
		}
	}
	for _, step := range steps {
		if isOwn(step.thread) {
			d.steps = append(d.steps, step)
		}
	}
	// The main thread marks the steps. Failing that, it is the busiest that does not run the backward pass.
	isMain := func(t *thread) bool { return len(d.steps) > 0 && t == d.steps[0].thread }
	if len(d.steps) > 0 && !slices.ContainsFunc(d.threads, isMain) {
		d.threads = append(d.threads, d.steps[0].thread)
	}
	standing := func(t *thread) int {
		switch {
		case isMain(t):
			return 0
		case !t.isAutograd:
			return 1
		}
		return 2
	}
	slices.SortFunc(d.threads, func(a, b *thread) int {
		return cmp.Or(cmp.Compare(standing(a), standing(b)), cmp.Compare(weights[b.index], weights[a.index]), cmp.Compare(a.ID, b.ID))
	})
	d.threads = d.threads[:min(len(d.threads), maxThreadsAsked)]
}

// HostThread is a thread that drives a device.
type HostThread struct{ thread *thread }

// Threads are those that drive the device, the main one first.
func (d *LinkedDevice) Threads() []HostThread {
	var threads []HostThread
	for _, t := range d.threads {
		threads = append(threads, HostThread{t})
	}
	return threads
}

// RunsBackward reports whether autograd runs on the thread.
func (h HostThread) RunsBackward() bool { return h.thread.isAutograd }

// Slice is a host event, at its depth among those of its role.
type Slice struct {
	Span
	Label, Depth int32
}

// Slices yields the thread's events of one role, in order of their start.
func (h HostThread) Slices(role Role) iter.Seq[Slice] {
	return func(yield func(Slice) bool) {
		var open []int32
		for i, e := range h.thread.stacks[role].all {
			for len(open) > 0 && open[len(open)-1] != e.parent {
				open = open[:len(open)-1]
			}
			if !yield(Slice{e.Span, e.label, int32(len(open))}) {
				return
			}
			open = append(open, int32(i))
		}
	}
}
