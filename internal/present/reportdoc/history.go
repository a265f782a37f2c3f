package reportdoc

import (
	"slices"

	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
)

// History is one metric of one scenario over many reports, from which its document is built.
type History struct {
	Metric *report.Metric
	// Points are in order of their reports, newest first. Deployments are those that get a column.
	Points      []history.Point
	Deployments []string
	ReportURL   func(id string) string
	CompareURL  func(base, head string) string
}

// Document has one section, with a row for each report.
func (h History) Document() *present.Document {
	table := present.NewTable("history", "History", "Report")
	for _, name := range h.Deployments {
		table.Columns = append(table.Columns, present.Column{Title: name, IsNumber: true})
	}
	table.AddColumns(0, "Uploaded", "Change")
	reports := byReport(h.Points)
	for i, points := range reports {
		first := points[0]
		cells := []present.Cell{present.Name(first.ReportName).With(present.Extras{URL: h.ReportURL(first.ReportID)})}
		for _, name := range h.Deployments {
			cell := present.Absent
			if at := slices.IndexFunc(points, func(p history.Point) bool { return p.Deployment == name }); at >= 0 {
				cell = present.Number(h.Metric.Unit, points[at].Value.Value)
			}
			cells = append(cells, cell)
		}
		cells = append(cells, present.Name(present.Moment(first.Created)))
		if i+1 < len(reports) {
			before := reports[i+1][0]
			cells = append(cells, present.Name("against the one before").With(present.Extras{URL: h.CompareURL(before.ReportID, first.ReportID)}))
		}
		table.Add(cells...)
	}
	section := present.Section{ID: "history", Title: "How has " + h.Metric.Noun() + " moved?", Tables: present.Tables(table)}
	if len(reports) == 0 {
		section.Notes = present.Texts("None of these reports has this figure. Choose another, or upload the same benchmark after each change, with a tag such as branch:main.")
	}
	return &present.Document{Sections: []present.Section{section}}
}

func byReport(points []history.Point) (reports [][]history.Point) {
	for i, point := range points {
		if i == 0 || point.ReportID != points[i-1].ReportID {
			reports = append(reports, nil)
		}
		last := len(reports) - 1
		reports[last] = append(reports[last], point)
	}
	return reports
}
