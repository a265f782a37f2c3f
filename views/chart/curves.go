package chart

import (
	"fmt"
	"math"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// LoadCurves shows a metric against throughput: a line for each deployment and work, a point for each load, and the bound.
func LoadCurves(r *report.Report, metric *report.Metric, palette Palette) *Chart {
	curves, omitted := firstRows(r.Curves)
	smallest, largest := math.Inf(1), 0.0
	works := map[string]int{}
	for _, curve := range curves {
		if _, known := works[curve.Work]; !known {
			works[curve.Work] = len(works)
		}
		for _, point := range curve.Points {
			if value := metric.Value(point.Group); value != nil && point.QPS != nil {
				smallest = min(smallest, *value)
				largest = max(largest, *value)
			}
		}
	}
	if largest == 0 {
		return nil
	}
	unit := timeUnit{metric.Unit.Name, 1}
	if metric.Unit.Name == figure.InSeconds.Name {
		unit = unitFor(largest)
	}
	p := newXY("throughput (requests/s)", unit.axis(metric.Noun())).withLegend()
	p.height = 380
	// An overloaded point can be so slow that it flattens all those near the bound.
	const wideRange = 30
	if smallest > 0 && largest > wideRange*smallest {
		p.YAxisList[0].Type = "log"
		p.YAxisList[0].Name += ", logarithmic"
	}
	for _, curve := range curves {
		name := r.Short(curve.Deployment)
		if len(works) > 1 {
			name += " · " + curve.Work
		}
		symbol := symbols[works[curve.Work]%len(symbols)].name
		var points []opts.LineData
		for _, point := range curve.Points {
			value := metric.Value(point.Group)
			if value == nil || point.QPS == nil {
				continue
			}
			data := opts.LineData{
				Name:  fmt.Sprintf("%s at %s\n%s, %s", name, point.Group.Conditions().Demand, figure.Rate(*point.QPS), metric.Show(point.Group)),
				Value: []float64{trim(*point.QPS), unit.of(*value)},
			}
			if point.MeetsSLO != nil && !*point.MeetsSLO {
				data.Symbol = cross
				data.SymbolSize = 13
			}
			points = append(points, data)
		}
		p.add(charts.SingleSeries{Name: name, Type: "line", Color: palette.colour(curve.Deployment), Symbol: symbol, SymbolSize: 9, Data: points})
	}
	if len(r.Bounds) == 0 {
		return p.done("A point for each load. Give a bound to see the capacity within it.", omitted)
	}
	p.add(level(unit.of(r.Bounds[0].Limit), "bound: "+metric.Unit.Format(r.Bounds[0].Limit)))
	return p.done("A point for each load. A cross missed a bound, or 1% of its requests failed.", omitted)
}

// level is a horizontal line. Its unseen point stretches the axis to include it.
func level(y float64, text string) charts.SingleSeries {
	return charts.SingleSeries{
		Type: "scatter", Symbol: "none", Data: []opts.ScatterData{{Value: []any{0, y * 1.05}}},
		MarkLines: &opts.MarkLines{
			Data: []any{opts.MarkLineNameYAxisItem{Name: text, YAxis: y}},
			MarkLineStyle: opts.MarkLineStyle{
				Symbol: []string{"none", "none"}, LineStyle: &opts.LineStyle{Color: "--bad", Type: "dashed"},
				Label: &opts.Label{Show: opts.Bool(true), Position: "insideStartTop", Formatter: "{b}", Color: "--bad"},
			},
		},
	}
}
