// Package pairing is the one rule for which groups are compared: within a bundle, between two reports, and in history.
package pairing

import (
	"slices"

	"stallwatch/internal/facts"
)

// Candidate is what the rule needs to know of a group.
type Candidate struct {
	// Scenario settles a tie, as between runs that state neither load nor work.
	Scenario string
	facts.Conditions
}

// Pair holds an index into each side.
type Pair struct{ Base, Head int }

// Match pairs the groups that two sides have under one name, in the order of the head's.
// Where each has one, they are a pair whatever their conditions. Otherwise only equal loads are.
func Match(base, head []Candidate) []Pair {
	if len(base) == 1 && len(head) == 1 {
		return []Pair{{0, 0}}
	}
	// Each test is tried on all that the stricter ones before it left over.
	tests := []func(b, h Candidate) bool{
		func(b, h Candidate) bool { return b.Scenario == h.Scenario && b.Work.Like(h.Work) },
		func(b, h Candidate) bool { return b.Work.Like(h.Work) },
		// Unlike work is paired only where there is no choice, so that its difference is reported.
		func(b, h Candidate) bool { return countAt(base, b.Demand) == 1 && countAt(head, h.Demand) == 1 },
	}
	var pairs []Pair
	baseIsTaken := make([]bool, len(base))
	headIsTaken := make([]bool, len(head))
	for _, fits := range tests {
		for h := range head {
			for b := 0; b < len(base) && !headIsTaken[h]; b++ {
				if !baseIsTaken[b] && base[b].Demand.Equal(head[h].Demand) && fits(base[b], head[h]) {
					baseIsTaken[b] = true
					headIsTaken[h] = true
					pairs = append(pairs, Pair{b, h})
				}
			}
		}
	}
	slices.SortFunc(pairs, func(a, b Pair) int { return a.Head - b.Head })
	return pairs
}

// MatchLike is Match without the pairs that are known to differ in load or work. It is for a history, which has no place for a caveat.
func MatchLike(base, head []Candidate) []Pair {
	return slices.DeleteFunc(Match(base, head), func(p Pair) bool {
		b, h := base[p.Base], head[p.Head]
		loadDiffers := b.Demand.Stated && h.Demand.Stated && !b.Demand.Equal(h.Demand)
		return loadDiffers || !b.Work.LikeWithin(h.Work, facts.PooledWithin)
	})
}

func countAt(side []Candidate, load facts.Demand) int {
	count := 0
	for _, c := range side {
		if c.Demand.Equal(load) {
			count++
		}
	}
	return count
}
