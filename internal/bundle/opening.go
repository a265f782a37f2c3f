package bundle

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/stats"
)

// maxOpening is how many requests of an instance can count as its first.
const maxOpening = 64

// byStart groups the parts that may have met the same cold start: an instance's,
// and each results file's on their own, unless it has a request or two and so is no run.
func byStart(p *part) (key struct {
	instance string
	run      *entry
}) {
	if key.instance = p.instance; len(p.Requests[results.Succeeded]) > 2 {
		key.run = p.file
	}
	return key
}

// opening separates the successes that met a cold instance from the others.
// They are those that began together, before it had answered any; where that is
// most of them, as in a burst, or there are no times, only the very first.
func opening(parts []*part) (first []float64, later stats.Moments) {
	rest := make([]float64, 0, count(parts, results.Succeeded))
	for _, instance := range partition(parts, byStart) {
		earliestStart, earliestEnd, wave := math.Inf(1), math.Inf(1), 0
		each(instance, func(r results.Request) {
			if r.Timed() {
				earliestStart, earliestEnd = min(earliestStart, r.Start), min(earliestEnd, r.End)
			}
		}, results.Succeeded)
		// Half-way, because a client may send its next request just before it notes the last one's end.
		inWave := func(r results.Request) bool { return r.Start <= (earliestStart+earliestEnd)/2 }
		each(instance, func(r results.Request) {
			if inWave(r) {
				wave++
			}
		}, results.Succeeded)
		if wave == 0 || wave > min(maxOpening, count(instance, results.Succeeded)/2) {
			timed := wave > 0
			wave, inWave = 1, func(r results.Request) bool { return !timed || r.Start == earliestStart }
		}
		each(instance, func(r results.Request) {
			if wave > 0 && len(first) < maxInstances && inWave(r) {
				first, wave = append(first, r.Latency), wave-1
			} else {
				rest = append(rest, r.Latency)
			}
		}, results.Succeeded)
	}
	slices.SortFunc(first, func(x, y float64) int { return cmp.Compare(y, x) })
	return first, stats.MomentsOf(rest)
}
