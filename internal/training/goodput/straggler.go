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
	// stragglerShare is the part of a step's whole cycle by which a rank must lag.
	stragglerShare = 0.10
	stragglerSteps = 3
)

// A rank waits for its peers in the phases that are named for it, or if there are none, inside its
// backward pass and optimizer. Those are therefore shortest on a straggler.
var (
	collective = regexp.MustCompile(`(?i)reduce|gather|scatter|broadcast|to_?all|barrier|sync|nccl|comm|wait`)
	afterwards = regexp.MustCompile(`(?i)backward|bwd|optim`)
)

// mayWait tells the phases in which a rank may be waiting. With split, its backward pass is taken as its own work.
func mayWait(phase string, split bool) bool {
	return collective.MatchString(phase) || (!split && afterwards.MatchString(phase))
}

func (v *rankView) perStep(total float64) float64 { return total / float64(v.StepCount+v.LostSteps) }

// ownParts are the seconds a step in what no peer can hold up.
func (v *rankView) ownParts(split bool) map[string]float64 {
	parts := map[string]float64{DataLoading: v.perStep(v.Breakdown[DataLoading])}
	for name, total := range v.PhaseS {
		if !mayWait(name, split) {
			parts[name] += v.perStep(total)
		}
	}
	return parts
}

func (v *rankView) ownWork(split bool) (sum float64) {
	parts := v.ownParts(split)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		sum += parts[name]
	}
	return sum
}

func (v *rankView) pace() float64 { return v.perStep(v.activeS) }

// busy includes saves and evaluations, since the others wait in their steps for a rank that does them alone.
func (v *rankView) busy() float64 {
	return v.perStep(v.WallTimeS - v.Breakdown[Idle] - v.Breakdown[Restart])
}

// straggler finds the rank that the others wait for. Ranks that step together have equal
// step times, so it looks first at the work that each does before they meet.
func straggler(all []rankView) *Finding {
	ranks := slices.DeleteFunc(slices.Clone(all), func(v rankView) bool { return v.StepCount+v.LostSteps < stragglerSteps })
	if len(ranks) < 2 {
		return nil
	}
	// Phases say nothing if only some ranks time them.
	if slices.ContainsFunc(ranks, func(v rankView) bool { return len(v.PhaseS) == 0 }) {
		for i := range ranks {
			ranks[i].PhaseS = nil
		}
	}
	found := func(v *rankView, by float64, where string) *Finding {
		return &Finding{"straggler", fmt.Sprintf("The other ranks wait for rank %d: it takes %s longer than they do %s.", v.Number, figure.Seconds(by), where), &v.Number}
	}
	timesWaits := slices.ContainsFunc(slices.Collect(maps.Keys(ranks[0].PhaseS)), collective.MatchString)
	for _, split := range slices.Compact([]bool{false, timesWaits}) {
		v, peer, by := outlier(ranks, func(v *rankView) float64 { return v.ownWork(split) })
		if v == nil {
			continue
		}
		mine, theirs, most := v.ownParts(split), peer.ownParts(split), DataLoading
		for _, name := range slices.Sorted(maps.Keys(mine)) {
			if mine[name]-theirs[name] > mine[most]-theirs[most] {
				most = name
			}
		}
		return found(v, by, "for each step, mostly in "+Words(most))
	}
	// Of two ranks at one pace, the one with longer steps may be the slow one or the one that waits.
	if v, peer, by := outlier(ranks, (*rankView).busy); v != nil && (len(ranks) > 2 || v.pace()-peer.pace() > by/2) {
		return found(v, by, "for each step")
	}
	if v, peer, by := outlier(ranks, func(v *rankView) float64 { return -v.busy() }); v != nil && len(ranks) > 2 && peer.pace()-v.pace() < by/2 {
		return found(v, by, "between steps, in code that is not timed")
	}
	return nil
}

// outlier returns the rank whose measure is far above its median peer's, that peer, and the difference.
func outlier(ranks []rankView, measure func(*rankView) float64) (top, peer *rankView, by float64) {
	order, values := make([]int, len(ranks)), make([]float64, len(ranks))
	for i := range ranks {
		order[i], values[i] = i, measure(&ranks[i])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	highest, middle := order[len(order)-1], order[(len(order)-1)/2]
	if by = values[highest] - values[middle]; by <= 0 || by < stragglerShare*ranks[middle].pace() {
		return nil, nil, 0
	}
	return &ranks[highest], &ranks[middle], by
}
