package chart

import (
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

const cross = "path://M2,0L5,3L8,0L10,2L7,5L10,8L8,10L5,7L2,10L0,8L3,5L0,2Z"

// Timeline shows a deployment's requests over time, a line for each instance. A scenario of "" means all.
func Timeline(r *report.Report, timeline facts.Timeline, scenario string) *Chart {
	lanes := slices.DeleteFunc(slices.Clone(timeline.Lanes), func(l facts.Lane) bool { return scenario != "" && l.Scenario != scenario })
	if len(lanes) == 0 {
		return nil
	}
	var last, largest float64
	var thinned, omitted string
	for _, lane := range lanes {
		for _, point := range slices.Concat(lane.Succeeded, lane.Failed) {
			last = max(last, point.Start)
			largest = max(largest, point.Latency)
			if point.Count > 1 {
				thinned = "After the first, a point is the mean of consecutive requests."
			}
		}
	}
	x, y := unitFor(last), unitFor(largest)
	data := func(what string, points []facts.Point) []opts.LineData {
		items := []opts.LineData{}
		for _, point := range points {
			items = append(items, opts.LineData{Name: what + "\n" + figure.Seconds(point.Latency), Value: []float64{x.of(point.Start), y.of(point.Latency)}})
		}
		return items
	}

	p := newXY(x.axis("start of request"), y.axis("latency")).withLegend()
	var failures []opts.LineData
	for i, lane := range lanes {
		name := r.Title(lane.Scenario)
		if lane.Instance != "" {
			name = "instance " + lane.Instance
			if lanes[0].Scenario != lanes[len(lanes)-1].Scenario {
				name += " · " + r.Title(lane.Scenario)
			}
		}
		p.add(charts.SingleSeries{
			Name: name, Type: "line", Color: seriesColour(i), Symbol: symbols[i%len(symbols)].name, SymbolSize: 6,
			LineStyle: &opts.LineStyle{Width: 1.3}, Data: data(name, lane.Succeeded),
		})
		failures = append(failures, data(name+", failed", lane.Failed)...)
	}
	if failures != nil {
		p.add(charts.SingleSeries{Name: "failed", Type: "scatter", Color: "--bad", Symbol: cross, SymbolSize: 10, Data: failures})
	}
	if timeline.Omitted > 0 {
		omitted = fmt.Sprintf("The %d series with the fewest requests are left out.", timeline.Omitted)
	}
	return p.done(thinned, omitted)
}
