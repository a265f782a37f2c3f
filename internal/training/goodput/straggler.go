package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"stallwatch/internal/figure"
)

const (
	// stragglerShare is by how much a rank must lag, as a share of the time from one step to the next.
	stragglerShare = 0.10
	// stragglerSteps is how many steps a rank must have taken to be judged.
	stragglerSteps = 3
)

// A rank waits for its peers in the phases that are named for a collective. If the trainer times none of those,
// the wait is hidden in its backward pass and optimizer, which are therefore shortest on a straggler.
var (
	collective       = regexp.MustCompile(`(?i)reduce|gather|scatter|broadcast|to_?all|barrier|sync|nccl|comm|wait`)
	backwardOrUpdate = regexp.MustCompile(`(?i)backward|bwd|optim`)
)

// mayWait reports whether a rank may be waiting for its peers in a phase.
// With backwardIsOwn, the backward pass and the optimizer are taken to hold no waiting.
func mayWait(phase string, backwardIsOwn bool) bool {
	return collective.MatchString(phase) || (!backwardIsOwn && backwardOrUpdate.MatchString(phase))
}

func (v *rankView) perStep(total float64) float64 { return total / float64(v.StepCount+v.LostSteps) }

// ownParts gives the seconds a step in data loading and in each phase that no peer can hold up.
func (v *rankView) ownParts(backwardIsOwn bool) map[string]float64 {
	parts := map[string]float64{DataLoading: v.perStep(v.Breakdown[DataLoading])}
	for name, total := range v.PhaseS {
		if !mayWait(name, backwardIsOwn) {
			parts[name] += v.perStep(total)
		}
	}
	return parts
}

// ownWork adds those parts up, in a fixed order so that rounding is the same every time.
func (v *rankView) ownWork(backwardIsOwn bool) (sum float64) {
	parts := v.ownParts(backwardIsOwn)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		sum += parts[name]
	}
	return sum
}

// pace is the seconds from one step to the next.
func (v *rankView) pace() float64 { return v.perStep(v.activeS) }

// busy is the seconds a step in any span. That includes saves and evaluations,
// since the other ranks wait in their steps for one that does those alone.
func (v *rankView) busy() float64 {
	return v.perStep(v.WallTimeS - v.Breakdown[Idle] - v.Breakdown[Restart])
}

// straggler finds the rank that the others wait for. Ranks that step together have equal
// step times, so it looks first at the work that each does before they meet.
func straggler(run *runView) *Finding {
	ranks := slices.DeleteFunc(slices.Clone(run.ranks), func(v rankView) bool { return v.StepCount+v.LostSteps < stragglerSteps })
	if len(ranks) < 2 {
		return nil
	}
	// Phases cannot be compared if only some ranks time them.
	if slices.ContainsFunc(ranks, func(v rankView) bool { return len(v.PhaseS) == 0 }) {
		for i := range ranks {
			ranks[i].PhaseS = nil
		}
	}
	found := slowInOwnWork(ranks, false)
	timesCollectives := slices.ContainsFunc(slices.Collect(maps.Keys(ranks[0].PhaseS)), collective.MatchString)
	if found == nil && timesCollectives {
		found = slowInOwnWork(ranks, true)
	}
	if found == nil {
		found = slowInSteps(ranks)
	}
	if found == nil {
		found = slowBetweenSteps(ranks)
	}
	return found
}

func slowInOwnWork(ranks []rankView, backwardIsOwn bool) *Finding {
	slow, peer, by := outlier(ranks, func(v *rankView) float64 { return v.ownWork(backwardIsOwn) })
	if slow == nil {
		return nil
	}
	its := slow.ownParts(backwardIsOwn)
	peers := peer.ownParts(backwardIsOwn)
	largest := DataLoading
	for _, name := range slices.Sorted(maps.Keys(its)) {
		if its[name]-peers[name] > its[largest]-peers[largest] {
			largest = name
		}
	}
	return othersWaitFor(slow, by, "for each step, mostly in "+Words(largest))
}

func slowInSteps(ranks []rankView) *Finding {
	slow, peer, by := outlier(ranks, (*rankView).busy)
	if slow == nil {
		return nil
	}
	// Of two ranks at one pace, the one with longer steps may be the slow one or the one that waits.
	if len(ranks) > 2 || slow.pace()-peer.pace() > by/2 {
		return othersWaitFor(slow, by, "for each step")
	}
	return nil
}

// slowBetweenSteps finds a rank that is less busy than the others but no faster: they wait for it inside their steps.
func slowBetweenSteps(ranks []rankView) *Finding {
	slow, peer, by := outlier(ranks, func(v *rankView) float64 { return -v.busy() })
	if slow != nil && len(ranks) > 2 && peer.pace()-slow.pace() < by/2 {
		return othersWaitFor(slow, by, "between steps, in code that is not timed")
	}
	return nil
}

func othersWaitFor(slow *rankView, by float64, where string) *Finding {
	text := fmt.Sprintf("The other ranks wait for rank %d: it takes %s longer than they do %s.", slow.Number, figure.Seconds(by), where)
	return &Finding{Text: text, Rank: &slow.Number}
}

// outlier returns the rank whose measure is far above its median peer's, that peer, and the difference.
func outlier(ranks []rankView, measure func(*rankView) float64) (top, peer *rankView, by float64) {
	order := make([]int, len(ranks))
	values := make([]float64, len(ranks))
	for i := range ranks {
		order[i] = i
		values[i] = measure(&ranks[i])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	highest := order[len(order)-1]
	median := order[(len(order)-1)/2]
	by = values[highest] - values[median]
	if by <= 0 || by < stragglerShare*ranks[median].pace() {
		return nil, nil, 0
	}
	return &ranks[highest], &ranks[median], by
}
