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
	cells, deployments := map[string]map[string]Cell{}, map[string]bool{}
	for i, g := range r.Groups {
		if cells[g.Scenario] == nil {
			cells[g.Scenario] = map[string]Cell{}
		}
		cells[g.Scenario][g.Deployment], deployments[g.Deployment] = Cell{Group: &r.Groups[i]}, true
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
