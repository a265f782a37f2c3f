package bundle

import (
	"cmp"
	"slices"
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/gpu/timeline"
	"stallwatch/internal/stats"
)

const (
	// rowsInReport is how many of a device's kernels, shapes or host operations a report lists, and rowsInDetail how many a trace's own page does.
	rowsInReport      = 10
	operatorsInReport = 30
	rowsInDetail      = 5000
	// These are how many of an owner's kernels and operators can be compared with another's.
	kernelsOfOwner   = 200
	operatorsOfOwner = 500
)

// traceSummary is what is kept of a trace until it has an owner.
type traceSummary struct {
	facts.Trace
	kernels   []gpu.Total       // over all its devices
	operators []deviceOperators // of each device
	isMerged  bool
	// If attachments were asked for, these are the packed timeline.Trace and its events.
	detail []byte
	tiles  [][]byte
}

type deviceOperators struct {
	all, inSteps []gpu.Total
	steps        int // that launched any work
}

// summariseTrace replaces the entry's events with their summary.
func (e *entry) summariseTrace(withDetail bool) error {
	recording := e.Trace.Recording
	summary := &traceSummary{Trace: facts.Trace{Path: e.Path, Kind: e.Kind, Rank: label.Rank(e.Path), Unread: e.Trace.Unread}}
	e.Trace = nil
	e.traceSummary = summary
	if recording == nil {
		return nil
	}
	summary.Opened = true
	summary.Rank = cmp.Or(recording.Rank, summary.Rank)
	linked := recording.Link()
	if linked.IsMerged {
		summary.isMerged = true
		summary.Rank = nil // the file has that of its first part
	}
	profile := linked.Profile()
	e.warnOfOddTimes(recording.Dropped, profile.Devices)
	if recording.Dropped > 0 {
		summary.Unread = cmp.Or(summary.Unread, "has GPU events with impossible times")
	}
	summary.PythonCalls = linked.PythonCalls
	summary.addProfile(profile)
	if !withDetail {
		return nil
	}
	return summary.packDetail(linked, profile)
}

func (e *entry) warnOfOddTimes(dropped int, devices []gpu.Device) {
	const day = float64(24 * time.Hour)
	if dropped > 0 {
		e.Warn("dropped %s with an impossible time, such as a start of 0 or a negative duration", figure.Plural(dropped, "GPU event"))
	}
	for _, d := range devices {
		if d.Overruns > 0 {
			e.Warn("on GPU %d, a kernel outlasts later ones on its own stream (%s); durations were not clipped, so busy time may be too high",
				d.ID, figure.Plural(d.Overruns, "time"))
		}
		if days := float64(d.Span) / day; days > 1 {
			e.Warn("the events of GPU %d span %s days, so some of their times must be wrong", d.ID, figure.Number(days))
		}
	}
}

func (t *traceSummary) addProfile(profile gpu.Profile) {
	var stepSeconds []float64
	for _, step := range profile.Steps {
		stepSeconds = append(stepSeconds, float64(step.Length)/1e9)
	}
	t.Steps = stats.Summarise(stepSeconds)

	t.Operators = cloneFirst(profile.Operators, operatorsInReport)
	kernels := gpu.Totals{}
	for _, device := range profile.Devices {
		kernels.AddAll(device.Kernels)
		t.operators = append(t.operators, deviceOperators{
			all: cloneFirst(device.Operators, operatorsOfOwner), inSteps: cloneFirst(device.StepOperators, operatorsOfOwner), steps: device.WorkingSteps,
		})
		device.Figures = shortened(device.Figures, rowsInReport)
		device.Operators = nil
		device.StepOperators = nil
		device.Steps = nil
		t.Devices = append(t.Devices, device)
	}
	// A kernel that is not among one trace's largest may be among its owner's, so more are kept here.
	t.kernels = cloneFirst(kernels.Sorted(), 2*kernelsOfOwner)
}

func (t *traceSummary) packDetail(linked *gpu.Linked, profile gpu.Profile) (err error) {
	profile.Steps = cloneFirst(profile.Steps, rowsInDetail)
	for i, device := range profile.Devices {
		profile.Devices[i].Figures = shortened(device.Figures, rowsInDetail)
		profile.Devices[i].Steps = cloneFirst(device.Steps, rowsInDetail)
	}
	var trace *timeline.Trace
	trace, t.tiles = timeline.Build(linked, profile)
	t.detail, err = facts.Pack(trace)
	return err
}

// shortened keeps the first rows of the lists that grow with a trace.
func shortened(f gpu.Figures, rows int) gpu.Figures {
	for _, totals := range []*[]gpu.Total{&f.Kernels, &f.Operators, &f.Annotations, &f.LateHostOps, &f.SlowLaunches} {
		*totals = cloneFirst(*totals, rows)
	}
	f.Shapes = cloneFirst(f.Shapes, rows)
	return f
}

// cloneFirst copies up to n items, so that the rest can be freed.
func cloneFirst[T any](items []T, n int) []T { return slices.Clone(items[:min(len(items), n)]) }
