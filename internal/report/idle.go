package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

// reasons has each reason's key in JSON, what a sentence says of it, and what to try.
var reasons = [gpu.Reasons]struct{ key, phrase, next string }{
	gpu.HostWork: {"host_work", "was busy with other work",
		"Move that work off the thread that launches, or overlap it with the GPU's. A click on a gap in the trace's page shows what ran."},
	gpu.LoadingInProcess: {"data_loader_in_process", "loaded data in the training process itself",
		"Give the DataLoader workers (num_workers above 0) and pin_memory=True, so that the next batch is ready while the GPU works."},
	gpu.WaitingForLoader: {"data_loader_workers", "waited for the DataLoader's workers",
		"Raise num_workers or prefetch_factor, or make a sample cheaper to read and decode."},
	gpu.Compiling: {"compiling", "compiled or loaded kernels",
		"Warm up before profiling. If it comes back in later steps, look for recompilation with TORCH_LOGS=recompiles."},
	gpu.Saving: {"saving", "saved a checkpoint", "Save less often, or in the background."},
	gpu.Allocating: {"allocating", "allocated or freed memory",
		"Warm up before profiling, and do not empty the allocator's cache. If shapes vary, try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
	gpu.Synchronising: {"synchronising", "had waited for the GPU, and so had nothing queued",
		"Remove the waits from the loop: .item(), .cpu(), printing a tensor, boolean masks, torch.cuda.synchronize()."},
	gpu.Profiling: {"profiler", "did the profiler's own work",
		"That is the cost of profiling, not of the job. Give the profiler a warm-up step, and record fewer steps."},
	gpu.RecordingStacks: {"recording_stacks", "ran Python while the profiler recorded every call",
		"Record again with with_stack=False before changing anything: recording stacks slows Python, so much of this idle time may be the profiler's."},
	gpu.SmallLaunches: {"small_launches", "launched kernels one by one, more slowly than the GPU ran them",
		"Launch fewer, larger kernels: CUDA graphs, torch.compile, fused operators or a larger batch."},
}

// The places of gpu.IdleCauses.Parts.
const (
	lateLaunch = iota
	inLaunch
	queued
	unknownLaunch
)

// idleTime is that of some devices together, in nanoseconds.
type idleTime struct {
	span, idle   float64
	causes       [4]float64
	delays       map[gpu.Reason]gpu.Totals // by host operation
	slowLaunches gpu.Totals
}

// newIdleTime returns nil if there is none, or if it was stored without its causes.
func newIdleTime(devices ...*gpu.Figures) *idleTime {
	t := &idleTime{delays: map[gpu.Reason]gpu.Totals{}, slowLaunches: gpu.Totals{}}
	for _, d := range devices {
		if d.IdleCauses == nil {
			return nil
		}
		t.span += float64(d.Span)
		t.idle += float64(d.Idle)
		for i, part := range d.IdleCauses.Parts() {
			t.causes[i] += float64(part)
		}
		for _, delay := range d.Delays {
			if t.delays[delay.Reason] == nil {
				t.delays[delay.Reason] = gpu.Totals{}
			}
			t.delays[delay.Reason].Add(delay.Name, delay.Total)
		}
		t.slowLaunches.AddAll(d.SlowLaunches)
	}
	if t.idle == 0 {
		return nil
	}
	return t
}

func (t *idleTime) delay(reason gpu.Reason) (sum gpu.Total) {
	for _, total := range t.delays[reason] {
		sum.Count += total.Count
		sum.Time += total.Time
	}
	return sum
}

// Advice is a finding, and what to try about it.
type Advice struct {
	Evidence, Next string
	// dependsOnCPU says that a host with cores to spare would have been quicker.
	dependsOnCPU bool
}

// ExplainIdle says why one of the trace's devices was idle in a window. It is the zero value where that is not known.
func (t *Trace) ExplainIdle(window *gpu.Figures) Advice {
	return newIdleTime(window).explain(nil, 0).mindingStacks(t)
}

// mindingStacks adds a doubt about a slow host, if the profiler recorded Python's calls.
func (a Advice) mindingStacks(traces ...*Trace) Advice {
	hasStacks := slices.ContainsFunc(traces, func(t *Trace) bool { return t.facts.PythonCalls > 0 })
	if hasStacks && a.dependsOnCPU && a.Next != reasons[gpu.RecordingStacks].next {
		a.Next = "First record again with with_stack=False, since recording Python's stacks slows the host. If the gaps stay: " + lowerFirst(a.Next)
	}
	return a
}

// lowerFirst lets one of our own sentences go on from another.
func lowerFirst(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }

// explain goes by the largest cause. With a base, whose span stands for scale times as much work, it goes by the one that grew most.
func (t *idleTime) explain(base *idleTime, scale float64) Advice {
	if t == nil {
		return Advice{}
	}
	growth := func(part func(*idleTime) float64) float64 {
		if base == nil {
			return part(t)
		}
		return part(t)/t.span - scale*part(base)/base.span
	}
	present := slices.DeleteFunc([]int{lateLaunch, inLaunch, queued, unknownLaunch}, func(cause int) bool { return t.causes[cause] == 0 })
	cause := largestBy(present, func(cause int) float64 { return growth(func(t *idleTime) float64 { return t.causes[cause] }) })
	share := figure.Percent(t.causes[cause] / t.idle)
	switch cause {
	case inLaunch:
		return slowLaunchAdvice(t.slowLaunches.Sorted()[0].Name, share)
	case queued:
		return Advice{
			Evidence: fmt.Sprintf("For %s of the idle time the work was already queued, and had not started.", share),
			Next:     "Look for streams that wait for an event or a peer, and for another process on the GPU. Between very short kernels it is the GPU's own latency, which fusing them removes.",
		}
	}
	if len(t.delays) > 0 {
		reason := largestBy(slices.Sorted(maps.Keys(t.delays)), func(reason gpu.Reason) float64 {
			return growth(func(t *idleTime) float64 { return float64(t.delay(reason).Time) })
		})
		if cause == lateLaunch || float64(t.delay(reason).Time) >= t.causes[cause]/2 {
			return t.delayAdvice(reason)
		}
	}
	return Advice{
		Evidence:     fmt.Sprintf("For %s of the idle time the trace does not have the launch that ended it, so the cause is unknown.", share),
		Next:         "Record the host too: ProfilerActivity.CPU beside CUDA, or --trace=cuda,nvtx for nsys.",
		dependsOnCPU: true,
	}
}

func largestBy[T any](items []T, size func(T) float64) T {
	return slices.MaxFunc(items, func(a, b T) int { return cmp.Compare(size(a), size(b)) })
}

func (t *idleTime) delayAdvice(reason gpu.Reason) Advice {
	sum := t.delay(reason)
	evidence := fmt.Sprintf("For %s of the idle time, in %s, the host %s", figure.Percent(float64(sum.Time)/t.idle), figure.Plural(sum.Count, "gap"), reasons[reason].phrase)
	switch hostOp := t.delays[reason].Sorted()[0].Name; {
	case hostOp == gpu.BetweenOperators && reason == gpu.HostWork:
		evidence += ", above all outside any recorded operation."
	case hostOp == gpu.BetweenOperators:
		evidence += "."
	default:
		evidence += ", above all in " + clip(hostOp) + "."
	}
	return Advice{Evidence: evidence, Next: reasons[reason].next, dependsOnCPU: reason != gpu.Profiling && reason != gpu.Saving}
}

func slowLaunchAdvice(call, share string) Advice {
	advice := Advice{
		Evidence:     fmt.Sprintf("For %s of the idle time the host was inside the call that launched the next work, above all %s.", share, clip(call)),
		Next:         "A launch blocks while a kernel is loaded on first use, under CUDA_LAUNCH_BLOCKING, or while threads contend for the driver. If each call is short, launch fewer kernels.",
		dependsOnCPU: true,
	}
	switch {
	case strings.Contains(call, "Memcpy"):
		advice.Next = "A copy from or to pageable memory blocks its call. Pin the host buffers, and copy with non_blocking=True."
	case strings.Contains(call, "GraphLaunch"):
		advice.Next = "A profiler slows the launch of a graph, since it instruments each node. Time a step without the profiler before acting on this."
	}
	return advice
}

// idleAdvice adds what the host's samples say. Only they can show that it lacks cores.
func (p *profile) idleAdvice(load *hostLoad, base *profile, scale float64) Advice {
	var before *idleTime
	if base != nil {
		before = base.idleTime()
	}
	advice := p.idleTime().explain(before, scale)
	if advice.Next == "" {
		advice = Advice{Next: "Look at the host operations during the largest gaps.", dependsOnCPU: true}
	}
	if gap, _, _ := p.largestGap(); gap.DurationUS > 0 {
		advice.Evidence = sentences(advice.Evidence, "The largest gap is "+gap.describe()+".")
	}
	if !advice.dependsOnCPU {
		return advice
	}
	advice = advice.mindingStacks(p.traces...)
	advice.Evidence = sentences(advice.Evidence, load.sentence())
	if load.isSaturated() {
		advice.Next = freeCores + " " + advice.Next
	}
	return advice
}

func (p *profile) idleTime() *idleTime {
	var devices []*gpu.Figures
	for _, d := range p.eachDevice {
		devices = append(devices, &d.Figures)
	}
	return newIdleTime(devices...)
}
