package chart

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/history"
)

// link is a data item that opens a page when it is clicked.
type link struct {
	Name  string `json:"name"`
	Value []any  `json:"value"`
	Href  string `json:"href"`
}

// HistoryLines are the deployments that a history has room for: those of the newest reports.
func HistoryLines(points []history.Point) (deployments []string) {
	points = slices.SortedStableFunc(slices.Values(points), func(a, b history.Point) int {
		return cmp.Or(b.Created.Compare(a.Created), label.Natural(a.Deployment, b.Deployment))
	})
	for _, point := range points {
		if len(deployments) < 2*paletteSize && !slices.Contains(deployments, point.Deployment) {
			deployments = append(deployments, point.Deployment)
		}
	}
	slices.SortFunc(deployments, label.Natural)
	return deployments
}

// History follows a figure of one scenario over time, a line for each deployment.
func History(points []history.Point, metric *report.Metric, href func(reportID string) string) *Chart {
	if len(points) == 0 {
		return nil
	}
	unit, scale := historyAxis(points, metric.Unit)
	byDeployment := map[string][]link{}
	for _, point := range slices.Backward(points) {
		byDeployment[point.Deployment] = append(byDeployment[point.Deployment], link{
			fmt.Sprintf("%s\n%s: %s", point.ReportName, point.Deployment, metric.Unit.Format(point.Value.Value)),
			[]any{point.Created.UnixMilli(), trim(scale * point.Value.Value)}, href(point.ReportID),
		})
	}
	deployments, omitted := HistoryLines(points), ""
	if len(deployments) < len(byDeployment) {
		omitted = fmt.Sprintf("Of %d deployments, the %d most recent are shown.", len(byDeployment), len(deployments))
	}
	palette := PaletteOf(deployments)
	p := newXY("uploaded (UTC)", metric.Noun()+" ("+unit+")").withLegend()
	p.XAxisList[0].Type = "time"
	p.YAxisList[0].Scale = opts.Bool(true)
	p.height = 400
	for i, deployment := range deployments {
		p.add(charts.SingleSeries{
			Name: deployment, Type: "line", Color: palette.colour(deployment), Symbol: symbols[i%len(symbols)].name, SymbolSize: 9, Data: byDeployment[deployment],
		})
	}
	c := p.done("Each point opens its report.", omitted)
	c.Option["useUTC"] = true
	return c
}

// historyAxis gives the axis's unit, and what to multiply values by.
func historyAxis(points []history.Point, unit figure.Unit) (name string, scale float64) {
	switch unit.Name {
	case figure.InSeconds.Name:
		largest := slices.MaxFunc(points, func(a, b history.Point) int { return cmp.Compare(a.Value.Value, b.Value.Value) })
		fitting := unitFor(largest.Value.Value)
		return fitting.name, fitting.perSecond
	case figure.AsShare.Name:
		return "%", 100
	}
	return unit.Name, 1
}

// Changes shows how each group moved between two reports.
func Changes(result *compare.Result, palette Palette) *Chart {
	shown := slices.DeleteFunc(result.Ranked(), func(g *compare.Group) bool { return g.LatencyRatio == nil })
	omitted := ""
	if len(shown) > maxRows {
		shown = shown[:maxRows]
		omitted = fmt.Sprintf("The chart has the table's first %d rows.", maxRows)
	}
	if len(shown) == 0 {
		return nil
	}
	var rows []string
	var comparisons []*report.Comparison
	for _, g := range shown {
		rows = append(rows, result.Name(g.Key))
		comparisons = append(comparisons, &g.Comparison)
	}
	p, bars := changes(result.Metric(), rows, comparisons, palette)
	if bars != "" {
		bars += " They hold the spread within each run, not that between runs."
	}
	return p.done("Left of the line is faster.", bars, omitted)
}
