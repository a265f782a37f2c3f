package views

import (
	"fmt"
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
	// Scenario is the chosen one, by its title. By default it is that of the worst news, or else of the newest run.
	Scenario string
	Series   []*history.Series
}

// Document has the news, and the figures of one scenario.
func (p HistoryPage) Document() *present.Document { return p.sheet().Document }

func (p HistoryPage) sheet() sheet {
	news := history.News(p.Series, p.Metric)
	shown, omitted := p.shown(news)
	document := reportdoc.History{Metric: p.Metric, All: p.Series, News: news, Shown: shown, ReportURL: p.reportHref, CompareURL: p.compareHref}.Document()
	var metrics []option
	for _, m := range report.MetricsFor(report.Followed) {
		metrics = append(metrics, option{m.Key, m.Title})
	}
	added := addition{controls: choice("Figure", "figure", p.Metric.Key, metrics)}
	if len(shown) > 0 {
		drawn := chart.History(shown, p.Metric, p.reportHref)
		drawn.Note += omitted
		added.charts = plots(p.Metric.Noun()+" over time", drawn)
		added.controls = templ.Join(added.controls, choice("Scenario", "scenario", shown[0].Title, options("", p.titles())))
	}
	href := withQuery(p.href("/history"), url.Values{"figure": {p.Metric.Key}, "scenario": {p.Scenario}})
	return sheet{Document: document, additions: map[string]addition{"history": added}, href: href}
}

func (p HistoryPage) titles() []string {
	var titles []string
	for _, s := range p.Series {
		titles = append(titles, s.Title)
	}
	return slices.Compact(titles)
}

// shown are the series of one scenario. Where it has too many, omitted says so.
func (p HistoryPage) shown(news []history.Event) (shown []*history.Series, omitted string) {
	if len(p.Series) == 0 {
		return nil, ""
	}
	newestFirst := slices.SortedStableFunc(slices.Values(p.Series), func(a, b *history.Series) int {
		return b.Points[len(b.Points)-1].Measured.Compare(a.Points[len(a.Points)-1].Measured)
	})
	title := newestFirst[0].Title
	if len(news) > 0 {
		title = news[0].Series.Title
	}
	if at := slices.IndexFunc(newestFirst, func(s *history.Series) bool { return s.Title == p.Scenario }); at >= 0 {
		title = p.Scenario
	} else if at := slices.IndexFunc(newestFirst, func(s *history.Series) bool { return s.Scenario == p.Scenario }); at >= 0 {
		title = newestFirst[at].Title // a link may name it as a report does
	}
	shown = slices.DeleteFunc(newestFirst, func(s *history.Series) bool { return s.Title != title })
	if len(shown) > chart.HistoryLines {
		omitted = fmt.Sprintf(" Of %d deployments, the %d most recent are shown.", len(shown), chart.HistoryLines)
		shown = shown[:chart.HistoryLines]
	}
	slices.SortFunc(shown, func(a, b *history.Series) int { return label.Natural(a.Deployment, b.Deployment) })
	return shown, omitted
}

// view carries the scenario over to a report or a comparison, and the metric if they can compare on it.
func (p HistoryPage) view(point history.Point) url.Values {
	view := url.Values{"scenario": {point.Scenario}}
	if !p.Metric.IsDefault() && p.Metric.Uses&report.Compared != 0 && point.Value != nil {
		view.Set("metric", p.Metric.Key)
	}
	return view
}

func (p HistoryPage) reportHref(point history.Point) string {
	return withQuery(ReportPath(point.ReportID), p.view(point))
}

func (p HistoryPage) compareHref(base *history.Run, head history.Point, deployment string) string {
	view := p.view(head)
	view.Set("why", deployment)
	view.Set("on", head.Scenario)
	return withQuery(ComparePath(base.ReportID, head.ReportID), view)
}
