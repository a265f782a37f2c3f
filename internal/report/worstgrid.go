package report

import "slices"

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
