package chart

import (
	"fmt"
	"math"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
)

const (
	// HistoryLines is how many deployments a history has room for.
	HistoryLines = 2 * paletteSize
	// historyPoints is how many of a series' newest points are drawn.
	historyPoints = 500
	// With more points than this, their symbols are small.
	fewPoints = 60
)

// link is a data item that opens a page when it is clicked.
type link struct {
	Name  string `json:"name"`
	Value []any  `json:"value"`
	Href  string `json:"href"`
}

// failedMark is the outline of a run in which every request failed.
const failedMark = "path://M2,0L5,3L8,0L10,2L7,5L10,8L8,10L5,7L2,10L0,8L3,5L0,2Z"

// History follows a figure of one scenario over time: a line for each deployment, with its steps and failed runs marked.
func History(all []*history.Series, metric *report.Metric, href func(history.Point) string) *Chart {
	if len(all) == 0 {
		return nil
	}
	var deployments []string
	least, most, longest := math.Inf(1), 0.0, 0
	for _, s := range all {
		deployments = append(deployments, s.Deployment)
		longest = max(longest, len(s.Points))
		for _, point := range s.Points[firstDrawn(s):] {
			if point.Value != nil {
				least = min(least, *point.Value)
				most = max(most, *point.Value)
			}
		}
	}
	unit, scale := historyAxis(most, metric.Unit)
	item := func(point history.Point, value float64, text string) link {
		return link{point.Name + "\n" + text, []any{point.Measured.UnixMilli(), trim(scale * value)}, href(point)}
	}
	p := newXY("measured (UTC)", metric.Noun()+" ("+unit+")").withLegend()
	p.XAxisList[0].Type = "time"
	p.YAxisList[0].Scale = opts.Bool(true)
	p.height = 400
	palette := PaletteOf(deployments)
	var steps, failed []link
	for i, s := range all {
		var line []link
		for _, point := range s.Points[firstDrawn(s):] {
			switch {
			case point.Value != nil:
				line = append(line, item(point, *point.Value, s.Deployment+": "+metric.Unit.Format(*point.Value)))
			case point.AllFailed:
				failed = append(failed, item(point, min(least, most), s.Deployment+": every request failed"))
			}
		}
		for _, change := range s.Changes {
			if point := s.Points[change.At]; change.At >= firstDrawn(s) {
				text := fmt.Sprintf("%s: a step from %s to %s", s.Deployment, metric.Unit.Format(change.Before), metric.Unit.Format(change.After))
				steps = append(steps, item(point, *point.Value, text))
			}
		}
		size := 9
		if longest > fewPoints {
			size = 4
		}
		p.add(charts.SingleSeries{
			Name: s.Deployment, Type: "line", Color: palette.colour(s.Deployment), Symbol: symbols[i%len(symbols)].name, SymbolSize: size, Data: line,
		})
	}
	if steps != nil {
		p.add(charts.SingleSeries{Name: "first run after a step", Type: "scatter", Color: "--text", Symbol: "pin", SymbolSize: 26, Data: steps})
	}
	if failed != nil {
		p.add(charts.SingleSeries{Name: "every request failed", Type: "scatter", Color: "--bad", Symbol: failedMark, SymbolSize: 12, Data: failed})
	}
	omitted := ""
	if longest > historyPoints {
		omitted = fmt.Sprintf("The chart has the newest %d runs.", historyPoints)
	}
	c := p.done("Each point opens its report.", omitted)
	c.Option["useUTC"] = true
	return c
}

func firstDrawn(s *history.Series) int { return max(0, len(s.Points)-historyPoints) }

// historyAxis gives the axis's unit, and what to multiply values by.
func historyAxis(largest float64, unit figure.Unit) (name string, scale float64) {
	switch unit.Name {
	case figure.InSeconds.Name:
		fitting := unitFor(largest)
		return fitting.name, fitting.perSecond
	case figure.AsShare.Name:
		return "%", 100
	}
	return unit.Name, 1
}
