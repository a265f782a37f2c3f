package bundle

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

const (
	// maxColdOfInstance is how many of an instance's requests can count as its first, and maxColdOfGroup how many of a group's.
	maxColdOfInstance = 64
	maxColdOfGroup    = 256
)

// serverStart tells the sets that may have met the same cold start.
type serverStart struct {
	instance string
	file     *entry
}

// byServerStart takes each results file for a fresh start of its instance, unless it has only a request or two.
func byServerStart(s *requestSet) serverStart {
	if len(s.Requests[parsed.Succeeded]) > 2 {
		return serverStart{instance: s.instance, file: s.file}
	}
	return serverStart{instance: s.instance}
}

// splitColdStarts separates the latencies of the successes that met a cold instance, slowest first, from the others.
func splitColdStarts(sets []*requestSet) (cold []float64, warm stats.Moments) {
	others := make([]float64, 0, countRows(sets, parsed.Succeeded))
	for _, start := range partition(sets, byServerStart) {
		isCold, remaining := coldRequests(start)
		eachRow(start, func(r parsed.Request) {
			if remaining > 0 && len(cold) < maxColdOfGroup && isCold(r) {
				cold = append(cold, r.Latency)
				remaining--
			} else {
				others = append(others, r.Latency)
			}
		}, parsed.Succeeded)
	}
	slices.SortFunc(cold, func(x, y float64) int { return cmp.Compare(y, x) })
	return cold, stats.MomentsOf(others)
}

// coldRequests picks the successes that began together, before the instance had answered any: the first n that pass
// isCold. Where that would be most of them, as in a burst, or where there are no times, it picks only the very first.
func coldRequests(sets []*requestSet) (isCold func(parsed.Request) bool, n int) {
	earliestStart, earliestEnd := math.Inf(1), math.Inf(1)
	eachRow(sets, func(r parsed.Request) {
		if r.Timed() {
			earliestStart = min(earliestStart, r.Start)
			earliestEnd = min(earliestEnd, r.End)
		}
	}, parsed.Succeeded)
	// Half-way, because a client may send its next request just before it notes the last one's end.
	cutoff := (earliestStart + earliestEnd) / 2
	eachRow(sets, func(r parsed.Request) {
		if r.Start <= cutoff {
			n++
		}
	}, parsed.Succeeded)

	switch {
	case n == 0:
		return func(parsed.Request) bool { return true }, 1
	case n > maxColdOfInstance || n > countRows(sets, parsed.Succeeded)/2:
		return func(r parsed.Request) bool { return r.Start == earliestStart }, 1
	}
	return func(r parsed.Request) bool { return r.Start <= cutoff }, n
}
