package bundle

import (
	"cmp"
	"slices"
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

const (
	// kernelsInReport is how many of a device's kernels a report lists, and rowsInDetail how many a trace's own page does.
	kernelsInReport = 10
	rowsInDetail    = 5000
	// kernelsOfOwner is how many of an owner's kernels can be compared with another's.
	kernelsOfOwner = 200
)

// traceSummary is what is kept of a trace until it has an owner.
type traceSummary struct {
	facts.Trace
	kernels []gpu.Total // over all its devices
	detail  []byte      // the packed gpu.Profile, if attachments were asked for
}

// summariseTrace replaces the entry's events with their summary.
func (e *entry) summariseTrace(withDetail bool) error {
	recording := e.Trace.Recording
	summary := &traceSummary{Trace: facts.Trace{Path: e.Path, Kind: e.Kind, Rank: label.Rank(e.Path)}}
	e.Trace = nil
	e.traceSummary = summary
	if recording == nil {
		return nil
	}
	summary.Opened = true
	summary.Rank = cmp.Or(recording.Rank, summary.Rank)
	profile := recording.Profile(withDetail)
	e.warnOfOddTimes(recording.Dropped, profile.Devices)
	summary.addProfile(profile)
	if !withDetail {
		return nil
	}
	var err error
	summary.detail, err = packDetail(profile)
	return err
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

	kernels := gpu.Totals{}
	for _, device := range profile.Devices {
		kernels.AddAll(device.Kernels)
		device.Kernels = cloneFirst(device.Kernels, kernelsInReport)
		device.Bins = nil
		t.Devices = append(t.Devices, device)
	}
	// A kernel that is not among one trace's largest may be among its owner's, so more are kept here.
	t.kernels = cloneFirst(kernels.Sorted(), 2*kernelsOfOwner)
}

func packDetail(profile gpu.Profile) ([]byte, error) {
	profile.Steps = cloneFirst(profile.Steps, rowsInDetail)
	for i, device := range profile.Devices {
		profile.Devices[i].Kernels = cloneFirst(device.Kernels, rowsInDetail)
	}
	return facts.Pack(profile)
}

// cloneFirst copies up to n items, so that the rest can be freed.
func cloneFirst[T any](items []T, n int) []T { return slices.Clone(items[:min(len(items), n)]) }
