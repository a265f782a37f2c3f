package vigil

import (
	"slices"
	"time"
)

const (
	// A pause is a stall once it is this many times the longest that the same activity has had, and leastLimit.
	usualTimes = 4
	leastLimit = 20 * time.Second
	// firstLimit is for start-up, and for what has not been done before.
	firstLimit = 10 * time.Minute
	// The first step's pauses count only for so many steps, since it compiles and warms up.
	warmUpSteps = 10
	// A stall that ends is taken for a habit once its activity has had this many.
	stallsToLearn = 2

	stepping    = "step"
	dataLoading = "data_loading"
)

// The length of one of these says nothing about the next.
var neverUsual = []string{"compilation", "profiling"}

// usual learns how long a job goes without progress in each of its activities.
type usual struct {
	longest map[string]time.Duration
	stalls  map[string]int
	warmUp  time.Duration
}

func newUsual() *usual {
	return &usual{longest: map[string]time.Duration{}, stalls: map[string]int{}}
}

// learn notes a pause that has ended. steps is how many the job had taken before it.
func (u *usual) learn(doing string, length time.Duration, steps int64, wasStall bool) {
	if wasStall {
		u.stalls[doing]++
	}
	switch {
	case wasStall && u.stalls[doing] < stallsToLearn:
	case doing == stepping && steps == 0:
		u.warmUp = max(u.warmUp, length)
	default:
		u.longest[doing] = max(u.longest[doing], length)
	}
}

// limit is how long a process may go without progress in what it is doing, once the job has taken so many steps.
func (u *usual) limit(b *beat, steps int64) time.Duration {
	longest := u.longest[b.Doing]
	if steps < warmUpSteps {
		longest = max(longest, min(u.warmUp, firstLimit))
	}
	limit := max(leastLimit, usualTimes*longest)
	isFirst := b.Doing != stepping && !slices.Contains(b.DoneBefore, b.Doing)
	if steps == 0 || isFirst || slices.Contains(neverUsual, b.Doing) {
		return max(limit, firstLimit)
	}
	return limit
}
