package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/report/pairing"
	"stallwatch/internal/stats"
)

// usualBaselines are the names that people give to what they compare with.
var usualBaselines = []string{"base", "baseline", "before", "control", "main", "master", "old"}

// side is one deployment's groups under one name.
type side []*Group

// addComparisons pairs each deployment's groups with the baseline's of the same name.
// Groups at a load that the baseline did not run are then compared among themselves.
func (r *Report) addComparisons() {
	var all []*Group
	for i := range r.Groups {
		all = append(all, &r.Groups[i])
	}
	var leftOver []*Group
	for _, named := range splitGroups(all, func(g *Group) string { return g.Name }) {
		leftOver = append(leftOver, r.pairWithBaseline(named)...)
	}
	for _, same := range splitGroups(leftOver, func(g *Group) string { return g.Scenario }) {
		r.pairWithBaseline(same)
	}
	for _, g := range all {
		g.IsBaseline = g.base == nil
		g.base = cmp.Or(g.base, g)
		g.host.groups = append(g.host.groups, g)
	}
	r.Comparisons = []Comparison{}
	for _, g := range all {
		if !g.IsBaseline {
			r.Comparisons = append(r.Comparisons, r.compare(g.base, g))
		}
	}
	slices.SortStableFunc(r.Comparisons, func(a, b Comparison) int { return cmp.Compare(a.Scenario, b.Scenario) })
}

// splitGroups keeps the order of first appearance.
func splitGroups(groups []*Group, keyOf func(*Group) string) []side {
	var lists []side
	indexOf := map[string]int{}
	for _, g := range groups {
		at, known := indexOf[keyOf(g)]
		if !known {
			at = len(lists)
			indexOf[keyOf(g)] = at
			lists = append(lists, nil)
		}
		lists[at] = append(lists[at], g)
	}
	return lists
}

// pairWithBaseline sets the base of each group that has a counterpart, and returns those of other deployments that have none.
func (r *Report) pairWithBaseline(groups []*Group) (leftOver []*Group) {
	sides := splitGroups(groups, func(g *Group) string { return g.Deployment })
	eligible := r.eligibleBaselines(sides)
	base := eligible[0]
	for _, other := range sides {
		if other[0] == base[0] {
			continue
		}
		for _, pair := range pairing.Match(Candidates(base), Candidates(other)) {
			other[pair.Head].base = base[pair.Base]
			other[pair.Head].IsCompared = true
			base[pair.Base].IsCompared = true
		}
		for _, g := range other {
			if g.base == nil {
				leftOver = append(leftOver, g)
			}
		}
	}
	if len(eligible) > 1 {
		for _, tied := range eligible {
			for _, g := range tied {
				g.isTiedForBaseline = true
			}
		}
	}
	return leftOver
}

// Candidates describes groups to the rule that pairs them.
func Candidates(groups []*Group) []pairing.Candidate {
	candidates := make([]pairing.Candidate, len(groups))
	for i, g := range groups {
		candidates[i] = pairing.Candidate{Scenario: g.Scenario, Conditions: g.facts.Conditions}
	}
	return candidates
}

// eligibleBaselines returns the chosen deployment, else P1, else one with a usual name, else the least loaded.
// Where that leaves several, only the order of their names tells them apart.
func (r *Report) eligibleBaselines(sides []side) []side {
	preference := func(s side) int { return r.baselinePreference(s[0].Deployment) }
	// The loads that a sweep happened to include say nothing of its deployment.
	isSweep := slices.ContainsFunc(sides, func(s side) bool { return len(s) > 1 })
	load := func(s side) float64 {
		concurrency := cmp.Or(s[0].Concurrency, s[0].StatedLoad.Concurrency)
		if isSweep || concurrency == nil {
			return math.Inf(1)
		}
		return math.Round(*concurrency)
	}
	order := func(a, b side) int {
		return cmp.Or(cmp.Compare(preference(a), preference(b)), cmp.Compare(load(a), load(b)))
	}
	best := slices.MinFunc(sides, order)
	return slices.DeleteFunc(slices.Clone(sides), func(s side) bool { return order(s, best) != 0 })
}

// baselinePreference is lower for a name that is likelier to be the baseline's.
func (r *Report) baselinePreference(name string) int {
	switch {
	case name == r.Options.Baseline:
		return 0
	case label.PNumber(name) == "P1":
		return 1
	case slices.Contains(usualBaselines, strings.ToLower(name)):
		return 2
	}
	return 3
}

// baselineNote says where a comparison's baseline is not the chosen one, or was picked by its name alone.
func (r *Report) baselineNote(c *Comparison) string {
	switch chosen := r.Options.Baseline; {
	case chosen != "" && chosen != c.Baseline:
		return fmt.Sprintf("The chosen baseline, %s, did not run %s, so %s stands in for it there.", r.Short(chosen), r.Title(c.Scenario), r.Short(c.Baseline))
	case c.Base.isTiedForBaseline:
		return fmt.Sprintf("Only the order of names made %s the baseline; choose one to be sure.", r.Short(c.Baseline))
	}
	return ""
}

// replacedBaseline is the note of the worst comparison that has one.
func (r *Report) replacedBaseline(ranked []*Comparison) string {
	for _, c := range ranked {
		if note := r.baselineNote(c); note != "" {
			return note
		}
	}
	return ""
}

// addHostThroughput sets a host against one baseline. Where its scenarios have different ones, it has no such figure.
func (r *Report) addHostThroughput() {
	for i, d := range r.Deployments {
		baselineSeconds := 0.0
		for _, g := range d.groups {
			baselineSeconds += secondsAtBaseline(g, g.base)
			if g.base.Deployment != d.groups[0].base.Deployment {
				baselineSeconds = math.NaN()
			}
		}
		r.Deployments[i].ThroughputRatio = stats.Divide(&baselineSeconds, d.ActiveS)
	}
}
