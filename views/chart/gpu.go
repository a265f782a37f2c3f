package chart

import (
	"fmt"
	"math"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

func causeColour(kind report.CauseKind) string { return "--" + string(kind) }

// Waterfall leads from the baseline's mean latency to the candidate's, cause by cause.
func Waterfall(r *report.Report, c *report.Comparison, palette Palette) *Chart {
	if len(c.Causes) == 0 {
		return nil
	}
	before := c.Base.Summary.Mean
	after := c.Head.Summary.Mean
	unit := unitFor(max(before, after))
	var (
		rows           []string
		spacers, steps []opts.BarData
	)
	add := func(name, amount, colour string, from, to float64) {
		row := len(rows)
		rows = append(rows, name)
		spacers = append(spacers, opts.BarData{Value: []any{unit.of(min(from, to)), row}})
		steps = append(steps, opts.BarData{
			Name: name + " " + amount, Value: []any{unit.of(math.Abs(to - from)), row}, ItemStyle: &opts.ItemStyle{Color: colour},
			Label: &opts.Label{Show: opts.Bool(true), Position: "right", Formatter: amount, Color: "--text"},
		})
	}
	add(r.Short(c.Baseline), figure.Seconds(before), palette.colour(c.Baseline), 0, before)
	level := before
	for _, cause := range c.Causes {
		add(cause.Cause.Word(), figure.Added(cause.AddedS), causeColour(cause.Cause), level, level+cause.AddedS)
		level += cause.AddedS
	}
	add(r.Short(c.Deployment), figure.Seconds(after), palette.colour(c.Deployment), 0, after)

	p := newRows(unit.axis("mean latency"), rows, 30)
	p.GridList[0].Right = "60"
	p.add(charts.SingleSeries{Type: "bar", Stack: "latency", Color: "transparent", Data: spacers})
	p.add(charts.SingleSeries{Type: "bar", Stack: "latency", BarCategoryGap: "30%", Data: steps})
	return p.done()
}

// GPUTime divides each traced device's span. A scenario leaves out the traces of other scenarios.
func GPUTime(r *report.Report, scenario string) *Chart {
	type bar struct {
		name   string
		device report.Device
	}
	var all []bar
	for _, t := range r.Traces {
		for _, d := range t.Devices {
			if scenario == "" || t.Scenario == "" || string(t.Scenario) == scenario {
				all = append(all, bar{r.DeviceName(&t, d), d})
			}
		}
	}
	shown, omitted := firstRows(all)
	if len(shown) == 0 {
		return nil
	}
	var rows []string
	for _, b := range shown {
		rows = append(rows, b.name)
	}
	p := newRows("share of the traced span (%)", rows, 26).withLegend()
	p.XAxisList[0].Max = 100
	for part, kind := range report.GPUCauses {
		var bars []opts.BarData
		for row, b := range shown {
			share := b.device.Shares()[part]
			bars = append(bars, opts.BarData{
				Name:  fmt.Sprintf("%s\n%s %s (%s)", b.name, kind.Word(), figure.Percent(share), figure.Seconds(share*b.device.SpanUS/1e6)),
				Value: []any{trim(100 * share), row},
			})
		}
		p.add(charts.SingleSeries{
			Name: kind.Word(), Type: "bar", Stack: "span", Color: causeColour(kind), BarCategoryGap: "28%", BarMaxWidth: "26", Data: bars,
			ItemStyle: &opts.ItemStyle{BorderColor: "--surface", BorderWidth: 1},
		})
	}
	on := ""
	if scenario != "" && len(r.Scenarios) > 1 {
		on = "The traces of " + r.Title(scenario) + ", and those that name no scenario."
	}
	return p.done(on, "Communication and copies count only where compute does not cover them.", omitted)
}

// Curves shows one measure over time, a line for each GPU, in its deployment's colour.
func Curves(r *report.Report, curves []facts.Curve, m facts.Measure, yName string, palette Palette) *Chart {
	xName := "time since the first sample (s)"
	for _, curve := range curves {
		if !curve.Timed {
			xName = "sample"
		}
	}
	p := newXY(xName, yName).withLegend()
	p.height = 270
	for i, curve := range curves {
		var points [][2]float64
		for n, point := range curve.Points {
			if xName == "sample" && curve.Timed {
				point.At = float64(n)
			}
			if value := point.Values[m]; value != nil {
				points = append(points, [2]float64{trim(point.At), trim(*value)})
			}
		}
		name := r.Short(curve.Deployment)
		colour := palette.colour(curve.Deployment)
		if curve.Deployment == "" {
			name = "GPU"
			colour = seriesColour(i)
			if curve.GPU >= 0 {
				name += fmt.Sprint(" ", curve.GPU)
			}
		}
		if points != nil {
			p.add(charts.SingleSeries{Name: name, Type: "line", Color: colour, ShowSymbol: opts.Bool(len(points) == 1), Symbol: "circle", LineStyle: &opts.LineStyle{Width: 1.3}, Data: points})
		}
	}
	if len(p.MultiSeries) == 0 {
		return nil
	}
	return p.done()
}
