package report

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

// Grid lays the groups out with a row for each scenario and a column for each deployment.
type Grid struct {
	Deployments []string
	Rows        []GridRow
}

// GridRow is one scenario.
type GridRow struct {
	Title string
	Cells []Cell
}

// Cell has no Group where the deployment did not run the scenario, and no Comparison for the baseline.
type Cell struct {
	Group      *Group
	Comparison *Comparison
}

// WorstGrid lays out the rows and columns of the worst comparisons, in the order that people expect.
func (r *Report) WorstGrid(maxRows, maxColumns int) (grid Grid, omitted bool) {
	scenarios := map[string]*Group{}
	deployments := map[string]bool{}
	keep := func(g *Group, isRow bool) {
		if isRow && len(scenarios) < maxRows && scenarios[g.Scenario] == nil {
			scenarios[g.Scenario] = g
		}
		if len(deployments) < maxColumns {
			deployments[g.Deployment] = true
		}
	}
	cells := map[facts.Owner]Cell{}
	for _, c := range r.Ranked() {
		keep(c.Base, false)
		keep(c.Head, true)
		cells[c.Head.facts.Owner] = Cell{Group: c.Head, Comparison: c}
	}
	for i := range r.Groups {
		g := &r.Groups[i]
		keep(g, true)
		omitted = omitted || scenarios[g.Scenario] == nil || !deployments[g.Deployment]
		if cells[g.facts.Owner].Group == nil {
			cells[g.facts.Owner] = Cell{Group: g}
		}
	}
	grid.Deployments = slices.SortedFunc(maps.Keys(deployments), label.Natural)
	for _, first := range slices.SortedFunc(maps.Values(scenarios), ByScenario) {
		row := GridRow{Title: first.Title}
		for _, deployment := range grid.Deployments {
			row.Cells = append(row.Cells, cells[facts.Owner{Deployment: deployment, Scenario: first.Scenario}])
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid, omitted
}

// ByScenario orders groups by name, and then by rising load.
func ByScenario(a, b *Group) int {
	if a.Scenario == b.Scenario {
		return 0
	}
	return cmp.Or(label.Natural(a.Name, b.Name), byRate(a, b), byConcurrency(a, b), label.Natural(a.Scenario, b.Scenario))
}
