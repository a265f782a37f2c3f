package reportdoc

import (
	"cmp"
	"slices"
	"strings"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

func (r *Report) groups() present.Section {
	table := present.NewTable("groups", "Groups")
	table.Columns = []present.Column{
		r.sortable("deployment", "Deployment", false),
		r.sortable("scenario", "Scenario", false),
		r.sortable("completed", "Completed", true),
		r.sortable("failed", "Failed", true),
	}
	metrics := report.MetricsFor(report.InGroupTable)
	table.Columns = append(table.Columns, r.metricColumns(metrics)...)
	for _, g := range r.sortedGroups() {
		scenario := g.Title
		if g.SummaryOnly {
			scenario += " (summary only)"
		}
		cells := []present.Cell{deployment(g.Deployment), present.Name(scenario), present.Count(g.Completed), failures(g.Load)}
		table.Add(append(cells, metricCells(metrics, g)...)...)
	}
	return present.Section{
		ID: "groups", Title: "Groups", Heading: "Groups", In: present.Page | present.Terminal, Tables: present.Tables(table),
		Intro: "Latencies are those of successful requests. Throughput counts only the time when a request was in flight; where requests have no times, it is over the whole run.",
	}
}

func (r *Report) tokens() present.Section {
	table := present.NewTable("tokens", "Tokens", "Deployment", "Scenario")
	metrics := report.MetricsFor(report.InTokenTable)
	table.Columns = append(table.Columns, r.metricColumns(metrics)...)
	for _, g := range r.sortedGroups() {
		if slices.ContainsFunc(metrics, func(m *report.Metric) bool { return m.Value(g) != nil }) {
			cells := []present.Cell{deployment(g.Deployment), present.Name(g.Title)}
			table.Add(append(cells, metricCells(metrics, g)...)...)
		}
	}
	return present.Section{
		ID: "tokens", Title: "How fast do tokens come?", Heading: "Tokens", In: present.Page | present.Terminal, Tables: present.Tables(table),
		Intro: "TTFT is the time to the first token, and TPOT that for each later one. Output is that of the whole run.",
	}
}

func (r *Report) metricColumns(metrics []*report.Metric) []present.Column {
	var columns []present.Column
	for _, m := range metrics {
		column := r.sortable(m.Key, m.Column, true)
		if m.Uses&report.PageOnly != 0 {
			column.In = present.Page
		}
		columns = append(columns, column)
	}
	return columns
}

func metricCells(metrics []*report.Metric, g *report.Group) []present.Cell {
	cells := make([]present.Cell, len(metrics))
	for i, m := range metrics {
		cells[i] = present.Optional(m.Unit, m.Value(g))
	}
	return cells
}

func failures(load report.Load) present.Cell {
	cell := present.Count(load.Failed)
	if load.Failed == 0 {
		return cell
	}
	return cell.Toned(present.Bad).With(present.Extras{Remark: figure.Percent(load.FailureRate)})
}

// sortable is a column whose link sorts by it, or reverses the order if the page is sorted by it already.
func (r *Report) sortable(key, title string, isNumber bool) present.Column {
	column := present.Column{Title: title, IsNumber: isNumber}
	next := key
	switch cmp.Or(r.View.Sort, "deployment") {
	case key:
		column.Sorted = "ascending"
		next = "-" + key
	case "-" + key:
		column.Sorted = "descending"
	}
	column.SortURL = r.URL(func(v *View) { v.Sort = next })
	return column
}

// sortValue returns how to read the figure that a sort key names, or nil if it names none.
func sortValue(key string) func(*report.Group) *float64 {
	switch key {
	case "":
		return nil
	case "completed":
		return func(g *report.Group) *float64 { return new(float64(g.Completed)) }
	case "failed":
		return func(g *report.Group) *float64 { return &g.FailureRate }
	}
	if metric := report.FindMetric(key, 0); metric != nil {
		return metric.Value
	}
	return nil
}

// sortedGroups orders the groups as the view asks. Absent figures go last either way.
func (r *Report) sortedGroups() []*report.Group {
	key, descending := strings.CutPrefix(r.View.Sort, "-")
	sign := 1
	if descending {
		sign = -1
	}
	groups := make([]*report.Group, len(r.Groups))
	for i := range groups {
		groups[i] = &r.Groups[i]
	}
	value := sortValue(key)
	slices.SortStableFunc(groups, func(a, b *report.Group) int {
		if key == "scenario" {
			return cmp.Or(sign*report.ByScenario(a, b), label.Natural(a.Deployment, b.Deployment))
		}
		if value == nil {
			return cmp.Or(sign*label.Natural(a.Deployment, b.Deployment), report.ByScenario(a, b))
		}
		x, y := value(a), value(b)
		switch {
		case x != nil && y != nil:
			return sign * cmp.Compare(*x, *y)
		case x != nil:
			return -1
		case y != nil:
			return 1
		}
		return 0
	})
	return groups
}
