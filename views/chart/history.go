package chart

import (
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/compare"
	"stallwatch/internal/figure"
	"stallwatch/internal/history"
	"stallwatch/internal/label"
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

// Changes shows how each group's latency moved between two reports.
func Changes(result *compare.Result, palette Palette) *Chart {
	shown := slices.DeleteFunc(result.Ranked(), func(g *compare.Group) bool { return g.LatencyRatio == nil })
	shown = shown[:min(len(shown), maxRows)]
	if len(shown) == 0 {
		return nil
	}
	var rows []string
	for _, g := range shown {
		rows = append(rows, result.Name(g.Key))
	}
	p := newRows("change in mean latency (%)", rows, 32)
	for row, g := range shown {
		colour, tip := palette.colour(g.Deployment), rows[row]+"\n"+figure.Change(*g.LatencyRatio)+" "+g.Comparison.Interval()
		at := func(ratio *float64) opts.LineData {
			return opts.LineData{Name: tip, Value: []any{trim(100 * (*ratio - 1)), row}}
		}
		if g.RatioLow != nil {
			p.add(charts.SingleSeries{Type: "line", Color: colour, Symbol: "rect", SymbolSize: []int{1, 10}, Data: []opts.LineData{at(g.RatioLow), at(g.RatioHigh)}})
		}
		p.add(charts.SingleSeries{Type: "line", Color: colour, Symbol: "circle", SymbolSize: 11, Data: []opts.LineData{at(g.LatencyRatio)}})
	}
	p.add(limit(0, "", "--muted", "solid", "center"))
	return p.done("Left of the line is faster. Bars are 95% intervals, of the spread within each run.")
}
