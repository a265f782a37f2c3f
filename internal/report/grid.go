package report

import (
	"maps"
	"slices"

	"stallwatch/internal/facts/label"
)

// Grid lays the groups out with a row for each scenario and a column for each deployment.
type Grid struct {
	Deployments []string
	Rows        []GridRow
}

// GridRow is one scenario.
type GridRow struct {
	Scenario string
	Cells    []Cell
}

// Cell has no Group where the deployment did not run the scenario, and no Comparison for the baseline.
type Cell struct {
	Group      *Group
	Comparison *Comparison
}

// Grid arranges the report's groups in the order that people expect.
func (r *Report) Grid() Grid {
	cells := map[string]map[string]Cell{}
	deployments := map[string]bool{}
	for i, g := range r.Groups {
		if cells[g.Scenario] == nil {
			cells[g.Scenario] = map[string]Cell{}
		}
		cells[g.Scenario][g.Deployment] = Cell{Group: &r.Groups[i]}
		deployments[g.Deployment] = true
	}
	for i, c := range r.Comparisons {
		cells[c.Scenario][c.Deployment] = Cell{c.Head, &r.Comparisons[i]}
	}
	grid := Grid{Deployments: slices.SortedFunc(maps.Keys(deployments), label.Natural)}
	for _, scenario := range slices.SortedFunc(maps.Keys(cells), label.Natural) {
		row := GridRow{Scenario: scenario}
		for _, deployment := range grid.Deployments {
			row.Cells = append(row.Cells, cells[scenario][deployment])
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

// WorstGrid cuts the grid down to the rows and columns of the worst comparisons.
func (r *Report) WorstGrid(maxRows, maxColumns int) (grid Grid, omitted bool) {
	var scenarios, deployments []string
	keep := func(names *[]string, name string, limit int) {
		if len(*names) < limit && !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	for _, c := range r.Ranked() {
		keep(&scenarios, c.Scenario, maxRows)
		keep(&deployments, c.Baseline, maxColumns)
		keep(&deployments, c.Deployment, maxColumns)
	}
	for _, g := range r.Groups {
		keep(&scenarios, g.Scenario, maxRows)
		keep(&deployments, g.Deployment, maxColumns)
	}
	whole := r.Grid()
	grid.Deployments = slices.DeleteFunc(slices.Clone(whole.Deployments), func(name string) bool { return !slices.Contains(deployments, name) })
	for _, row := range whole.Rows {
		if !slices.Contains(scenarios, row.Scenario) {
			continue
		}
		kept := GridRow{Scenario: row.Scenario}
		for _, name := range grid.Deployments {
			kept.Cells = append(kept.Cells, row.Cells[slices.Index(whole.Deployments, name)])
		}
		grid.Rows = append(grid.Rows, kept)
	}
	return grid, len(grid.Rows) < len(whole.Rows) || len(grid.Deployments) < len(whole.Deployments)
}
