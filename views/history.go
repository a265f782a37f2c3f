package views

import (
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/present"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/views/chart"
)

// HistoryPage is one metric over the reports that match a filter.
type HistoryPage struct {
	Filter
	Metric *report.Metric
	// Scenario is the chosen one. By default it is that of the newest point.
	Scenario string
	Points   []history.Point
}

// Document has a row for each report.
func (p HistoryPage) Document() *present.Document {
	points := p.shown()
	compareURL := func(base, head string) string { return p.withMetric(ComparePath(base, head)) }
	return reportdoc.History{Metric: p.Metric, Points: points, Deployments: chart.HistoryLines(points), ReportURL: p.reportHref, CompareURL: compareURL}.Document()
}

func (p HistoryPage) sheet() sheet {
	points := p.shown()
	var metrics []option
	for _, m := range report.MetricsFor(report.Followed) {
		metrics = append(metrics, option{m.Key, m.Title})
	}
	added := addition{
		controls: choice("Figure", "figure", p.Metric.Key, metrics),
		charts:   plots(p.Metric.Noun()+" over time", chart.History(points, p.Metric, p.reportHref)),
	}
	if len(points) > 0 {
		added.controls = templ.Join(added.controls, choice("Scenario", "scenario", points[0].Scenario, options("", p.scenarios())))
	}
	href := withQuery(p.href("/history"), url.Values{"figure": {p.Metric.Key}, "scenario": {p.Scenario}})
	return sheet{Document: p.Document(), additions: map[string]addition{"history": added}, href: href}
}

func (p HistoryPage) scenarios() []string {
	var names []string
	for _, point := range p.Points {
		names = append(names, point.Scenario)
	}
	slices.SortFunc(names, label.Natural)
	return slices.Compact(names)
}

// shown are the points of one scenario.
func (p HistoryPage) shown() []history.Point {
	scenario := p.Scenario
	if len(p.Points) > 0 && !slices.Contains(p.scenarios(), scenario) {
		scenario = p.Points[0].Scenario
	}
	return slices.DeleteFunc(slices.Clone(p.Points), func(point history.Point) bool { return point.Scenario != scenario })
}

// withMetric carries the metric over to a report or a comparison, if they can compare on it.
func (p HistoryPage) withMetric(href string) string {
	if p.Metric.IsDefault() || p.Metric.Uses&report.Compared == 0 {
		return href
	}
	return withQuery(href, url.Values{"metric": {p.Metric.Key}})
}

func (p HistoryPage) reportHref(id string) string { return p.withMetric(ReportPath(id)) }
