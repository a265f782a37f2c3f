// Package usage adds up the GPU hours of many runs, from a few figures kept for each.
//
// A rank counts as one GPU. Every rank of a run is charged the job's shares, since all wait for the slowest, and all but steps is waste.
package usage

import (
	"maps"
	"slices"
	"time"

	"stallwatch/internal/training/goodput"
)

// Charge is what one run costs. It is stored as JSON.
type Charge struct {
	// Shares are the job's parts of its wall time, by category. They add up to 1, and are taken to hold all through the run.
	Shares map[string]float64 `json:"shares"`
	Holds  []Hold             `json:"holds"`
}

// Hold is some GPUs that were in use over the same time, in seconds since 1970.
type Hold struct {
	GPUs    int     `json:"gpus"`
	Start   float64 `json:"start"`
	Seconds float64 `json:"seconds"`
}

// ChargeOf gives ranks that began and ended in the same minutes one hold, with their mean start and length.
func ChargeOf(s *goodput.Summary) Charge {
	charge := Charge{Shares: map[string]float64{}}
	for _, category := range s.Job.Breakdown.Categories() {
		if share := s.Job.Breakdown.Share(category); share > 0 {
			charge.Shares[category] = share
		}
	}
	if len(charge.Shares) == 0 { // the job's rank has only just begun
		charge.Shares[goodput.Idle] = 1
	}
	places := map[[2]int64]int{}
	for _, rank := range s.Ranks {
		if rank.WallTimeS <= 0 {
			continue
		}
		start := float64(rank.BeganNS) / 1e9
		minutes := [2]int64{int64(start / 60), int64((start + rank.WallTimeS) / 60)}
		place, isKnown := places[minutes]
		if !isKnown {
			place = len(charge.Holds)
			places[minutes] = place
			charge.Holds = append(charge.Holds, Hold{})
		}
		hold := &charge.Holds[place]
		hold.GPUs++
		hold.Start += (start - hold.Start) / float64(hold.GPUs)
		hold.Seconds += (rank.WallTimeS - hold.Seconds) / float64(hold.GPUs)
	}
	return charge
}

// Extent is from the first hold's start to the last one's end, in whole seconds that include both.
func (c Charge) Extent() (start, end time.Time) {
	if len(c.Holds) == 0 {
		return time.Unix(0, 0), time.Unix(0, 0)
	}
	first, last := c.Holds[0].Start, 0.0
	for _, hold := range c.Holds {
		first = min(first, hold.Start)
		last = max(last, hold.Start+hold.Seconds)
	}
	return time.Unix(int64(first), 0), time.Unix(int64(last)+1, 0)
}

// mainCause is the largest category of waste, or "" if there is none.
func (c Charge) mainCause() (cause string) {
	for _, category := range slices.Sorted(maps.Keys(c.Shares)) {
		if category != goodput.Step && (cause == "" || c.Shares[category] > c.Shares[cause]) {
			cause = category
		}
	}
	return cause
}
