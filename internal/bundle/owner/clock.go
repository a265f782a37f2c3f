package owner

import (
	"cmp"
	"slices"
	"sort"

	"stallwatch/internal/stats"
)

const (
	// Time zones run from UTC-12 to UTC+14 in quarters of an hour.
	zoneStep = 15 * 60
	westmost = -12 * 3600
	eastmost = 14 * 3600
	// zoneSample is how many moments each zone is tried on.
	zoneSample = 2000
	// A zone stays in the running if it explains this share of what the best one does.
	nearlyBest = 0.95
	// The best zone must explain this share of the file, and half of what falls on the requests.
	leastExplained = 0.1
)

// clock is how a file's timestamps may relate to epoch time.
type clock struct {
	near  float64   // an epoch time that settles a missing year
	zones []float64 // offsets from UTC; none if the file cannot be lined up
}

// sample picks moments with timestamps, evenly from the first to the last.
func sample(n int, moment func(int) Moment) []Moment {
	var moments []Moment
	size := min(n, zoneSample)
	for k := range size {
		m := moment(k * (n - 1) / max(1, size-1))
		if m.Stamp.Known() {
			moments = append(moments, m)
		}
	}
	return moments
}

// requestIndex is sorted by Start, and each End is the latest so far, so that one search tells whether any request holds a stretch.
type requestIndex []stats.Span[float64]

// newRequestIndex works in place.
func newRequestIndex(requests []stats.Span[float64]) requestIndex {
	slices.SortFunc(requests, func(a, b stats.Span[float64]) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(requests); i++ {
		requests[i].End = max(requests[i].End, requests[i-1].End)
	}
	return requests
}

// anyRan reports whether one request had begun by one time, and had not ended before another.
func (r requestIndex) anyRan(begunBy, until float64) bool {
	begun := sort.Search(len(r), func(i int) bool { return r[i].Start > begunBy })
	return begun > 0 && r[begun-1].End >= until
}

// findClock tries each zone for the weight of the moments that lie wholly inside one request.
// Mere overlap is not enough: a shifted log also overlaps requests that ran back to back.
func findClock(requests requestIndex, moments []Moment) clock {
	c := clock{near: requests[0].Start}
	localEnds := make([]float64, len(moments))
	totalWeight := 0.0
	for i, m := range moments {
		localEnds[i] = m.Stamp.Near(c.near)
		totalWeight += m.Weight
	}
	var scores []float64
	for zone := westmost; zone <= eastmost; zone += zoneStep {
		var inside, overlapping float64
		for i, m := range moments {
			end := localEnds[i] - float64(zone)
			start := end - m.Seconds
			// The true times may be this much later, or slack earlier.
			later := float64(m.Stamp.Resolution) + slack
			if requests.anyRan(end+later, start-slack) {
				overlapping += m.Weight
				if requests.anyRan(start+later, end-slack) {
					inside += m.Weight
				}
			}
		}
		explainsTooLittle := inside < max(overlapping/2, leastExplained*totalWeight)
		if explainsTooLittle || (moments[0].Stamp.IsEpoch && zone != 0) {
			inside = 0
		}
		scores = append(scores, inside)
	}
	best := slices.Max(scores)
	for i, score := range scores {
		if score > 0 && score >= nearlyBest*best {
			c.zones = append(c.zones, float64(westmost+i*zoneStep))
		}
	}
	return c
}
