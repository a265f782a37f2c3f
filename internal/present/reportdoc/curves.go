package reportdoc

import (
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

// CurveMetric is what the curves show against throughput: the first that is bounded, else the one that is compared.
func (r *Report) CurveMetric() *report.Metric {
	if len(r.Bounds) > 0 {
		return r.Bounds[0].Metric
	}
	return r.ComparedOn()
}

func (r *Report) curves() present.Section {
	metrics := []*report.Metric{r.CurveMetric()}
	for _, bound := range r.Bounds {
		if !slices.Contains(metrics, bound.Metric) {
			metrics = append(metrics, bound.Metric)
		}
	}
	table := present.NewTable("curves", "The points of the curves", "Deployment", "Work", "Load", "#Throughput")
	for _, m := range metrics {
		table.AddColumns(0, "#"+m.Column)
	}
	table.AddColumns(0, "#Failed")
	if len(r.Bounds) > 0 {
		table.AddColumns(0, "Bound")
	}
	table.RowLimit = present.Limit{Most: 2 * maxCommentRows, Noun: "point"}
	section := present.Section{ID: "curves", Title: "How much load can each take?", Heading: "Curves", In: present.Page | present.Terminal, Tables: present.Tables(table)}
	// A comment has the curves where they are the answer.
	if len(r.Bounds) > 0 || len(r.Comparisons) == 0 {
		section.In = present.Everywhere
	}
	for _, curve := range r.Curves {
		if len(r.Bounds) > 0 {
			where := r.Short(curve.Deployment) + " on " + curve.Work
			section.Items = append(section.Items, present.Item{Where: where, Text: "Its capacity is " + curve.Capacity() + ".", In: present.Page})
		}
		for _, point := range curve.Points {
			cells := []present.Cell{r.fittedDeployment(curve.Deployment), present.Name(curve.Work), present.Name(point.Group.Conditions().Demand.String()), present.Optional(figure.PerSecond, point.QPS)}
			cells = append(cells, metricCells(metrics, point.Group)...)
			cells = append(cells, failures(point.Group.Load))
			if len(r.Bounds) > 0 {
				cells = append(cells, boundCell(point.MeetsSLO))
			}
			table.Add(cells...)
		}
	}
	return section
}

func boundCell(isMet *bool) present.Cell {
	switch {
	case isMet == nil:
		return present.Name("unknown")
	case *isMet:
		return present.Name("met").Toned(present.Good)
	}
	return present.Name("missed").Toned(present.Bad)
}
