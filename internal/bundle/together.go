package bundle

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

// together measures how far the instances of one run worked at the same time: see facts.Group.
// Requests may be timed on each host's own clock, and a tool's date is only to the second, so either may show an overlap.
func together(sets []*requestSet) *float64 {
	instances := namedInstances(sets)
	if len(instances) < 2 {
		return nil
	}
	byRequests := overlap(instances, requestWindow)
	byDates := overlap(instances, datedWindow)
	if byRequests == nil || (byDates != nil && *byDates > *byRequests) {
		return byDates
	}
	return byRequests
}

// overlap is the time that running side by side saved, as a share of the most that it could have. It is nil if a window is unknown.
func overlap(instances [][]*requestSet, windowOf func([]*requestSet) stats.Span[float64]) *float64 {
	var windows []stats.Span[float64]
	var sum, longest float64
	for _, sets := range instances {
		window := windowOf(sets)
		if window.End <= window.Start {
			return nil
		}
		windows = append(windows, window)
		sum += window.End - window.Start
		longest = max(longest, window.End-window.Start)
	}
	return stats.Finite(max(0, sum-stats.Union(windows).Length()) / (sum - longest))
}

// requestWindow runs from the first request's start to the last one's end.
func requestWindow(sets []*requestSet) stats.Span[float64] {
	window := stats.Span[float64]{Start: math.Inf(1), End: math.Inf(-1)}
	outcomes := []parsed.Outcome{parsed.Succeeded, parsed.Failed}
	if sets[0].isKeptBusy() {
		outcomes = append(outcomes, parsed.Warmup)
	}
	eachRow(sets, func(r parsed.Request) {
		if r.Timed() {
			window.Start = min(window.Start, r.Start)
			window.End = max(window.End, r.End)
		}
	}, outcomes...)
	return window
}

// datedWindow is a tool's own account of its run, a second wider at each end.
func datedWindow(sets []*requestSet) stats.Span[float64] {
	duration := sets[0].duration()
	if sets[0].began() == 0 || duration == nil {
		return stats.Span[float64]{}
	}
	return stats.Span[float64]{Start: sets[0].began() - 1, End: sets[0].began() + *duration + 1}
}

// began is the first time of any set that is a date, or 0. Many clocks count from their host's start.
func began(sets []*requestSet) float64 {
	const in2001, in2286 = 1e9, 1e10
	first := 0.0
	for _, set := range sets {
		at := set.began()
		if at == 0 && (set.run == nil || !set.run.Monotonic) {
			at = requestWindow(set.alone()).Start
		}
		if at > in2001 && at < in2286 && (first == 0 || at < first) {
			first = at
		}
	}
	return first
}
