package chart

import (
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/compare"
	"stallwatch/internal/history"
	"stallwatch/internal/label"
	"stallwatch/internal/report"
)

// link is a data item that opens a page when it is clicked.
type link struct {
	Name  string `json:"name"`
	Value []any  `json:"value"`
	Href  string `json:"href"`
}

// History follows a figure of one scenario over time, a line for each deployment.
func History(points []history.Point, f history.Figure, href func(reportID string) string) *Chart {
	if len(points) == 0 {
		return nil
	}
	byDeployment := map[string][]link{}
	var deployments []string
	for _, point := range slices.Backward(points) {
		if byDeployment[point.Deployment] == nil {
			deployments = append(deployments, point.Deployment)
		}
		byDeployment[point.Deployment] = append(byDeployment[point.Deployment], link{
			fmt.Sprintf("%s\n%s: %s", point.ReportName, point.Deployment, f.Format(point.Value.Value)),
			[]any{point.Created.UnixMilli(), trim(f.Scale * point.Value.Value)}, href(point.ReportID),
		})
	}
	slices.SortFunc(deployments, label.Natural)
	palette, p := PaletteOf(deployments), newXY("uploaded (UTC)", f.Title+" ("+f.Unit+")").withLegend()
	p.XAxisList[0].Type, p.YAxisList[0].Scale, p.height = "time", opts.Bool(true), 400
	for i, deployment := range deployments[:min(len(deployments), 2*paletteSize)] {
		p.add(charts.SingleSeries{
			Name: deployment, Type: "line", Color: palette.colour(deployment), Symbol: symbols[i%len(symbols)].name, SymbolSize: 9, Data: byDeployment[deployment],
		})
	}
	c := p.done("Each point opens its report.")
	c.Option["useUTC"] = true
	return c
}

// Changes shows how each group moved between two reports.
func Changes(result *compare.Result, palette Palette) *Chart {
	shown := slices.DeleteFunc(result.Ranked(), func(g *compare.Group) bool { return g.LatencyRatio == nil })
	omitted := ""
	if len(shown) > maxRows {
		shown, omitted = shown[:maxRows], fmt.Sprintf("The chart has the table's first %d rows.", maxRows)
	}
	if len(shown) == 0 {
		return nil
	}
	var rows []string
	var comparisons []*report.Comparison
	for _, g := range shown {
		rows, comparisons = append(rows, result.Name(g.Key)), append(comparisons, &g.Comparison)
	}
	p, bars := changes(result.Metric(), rows, comparisons, palette)
	return p.done("Left of the line is faster.", bars, omitted)
}
