package chart

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
)

// newCurves starts a chart of lines. static/js/charts.js zooms those over steps together, and likewise those over time.
func newCurves(overTime bool, yName string) plot {
	p := newXY("step", yName)
	x := &p.XAxisList[0]
	x.Min = "dataMin"
	x.Max = "dataMax"
	x.MinInterval = 1
	x.SplitLine = &opts.SplitLine{Show: opts.Bool(false)}
	if overTime {
		x.Type = "time"
		x.Name = "time (UTC)"
		x.MinInterval = 1000
		x.AxisLabel = &opts.AxisLabel{ShowMinLabel: opts.Bool(false), ShowMaxLabel: opts.Bool(false), HideOverlap: opts.Bool(true)} // the ends fall on odd milliseconds
	}
	p.height = 310 // with the slider
	return p
}

func (p plot) line(name, colour string, c goodput.Curve, y func(goodput.Point) float64) *charts.SingleSeries {
	var data [][2]any
	gap := usualGap(c.Points) * 5
	for i, point := range c.Points {
		x := point.X
		if c.OverTime {
			x /= 1e6
			if i > 0 && point.X-c.Points[i-1].X > gap { // nothing was measured there
				data = append(data, [2]any{x - 1, nil})
			}
		}
		data = append(data, [2]any{x, y(point)})
	}
	p.add(charts.SingleSeries{Name: name, Type: "line", Color: colour, ShowSymbol: opts.Bool(len(data) < 3), LineStyle: &opts.LineStyle{Width: 1.5}, Data: data})
	return &p.MultiSeries[len(p.MultiSeries)-1]
}

// usualGap is the median distance between points.
func usualGap(points []goodput.Point) int64 {
	gaps := []int64{0}
	for i := 1; i < len(points); i++ {
		gaps = append(gaps, points[i].X-points[i-1].X)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

func (p plot) doneCurves(notes ...string) *Chart {
	p.Icon = "roundRect"
	c := p.done(notes...)
	c.Option["zoom"] = "steps"
	if p.XAxisList[0].Type == "time" {
		c.Option["zoom"] = "time"
	}
	return c
}

func binned(c goodput.Curve) string {
	if c.Width == 1 || c.OverTime {
		return ""
	}
	return fmt.Sprintf("A point is the mean of %d steps.", c.Width)
}

var earlierAttempts = []string{"--d1", "--d3", "--d4", "--d6", "--d7"}

// StepTimes shows the length of steps, and where a point stands for several steps, the longest of them too.
// Attempts, if there are several, are drawn apart, since they may have the same step numbers.
func StepTimes(c goodput.Curve, attempts []goodput.Curve) *Chart {
	if len(c.Points) == 0 {
		return nil
	}
	unit := unitFor(c.Whole.Max)
	p := newCurves(false, unit.axis("step time")).withLegend()
	if len(attempts) == 0 {
		c.Name = "mean"
		attempts = []goodput.Curve{c}
	}
	if c.Width > 1 || (len(attempts) == 1 && slices.ContainsFunc(c.Points, func(at goodput.Point) bool { return at.Count > 1 })) {
		p.line("longest", "--d0", c, func(at goodput.Point) float64 { return unit.of(at.Max) }).LineStyle = &opts.LineStyle{Width: 1, Type: "dashed"}
	}
	for i, attempt := range attempts {
		colour := categoryColour(goodput.Step)
		if later := len(attempts) - 1 - i; later > 0 {
			colour = earlierAttempts[(later-1)%len(earlierAttempts)]
		}
		p.line(attempt.Name, colour, attempt, func(at goodput.Point) float64 { return unit.of(at.Mean) })
	}
	return p.doneCurves(binned(c), "Lost steps are included.")
}

// Phases shows the time a step in each phase.
func Phases(s *goodput.Summary, curves []goodput.Curve) *Chart {
	if len(curves) == 0 {
		return nil
	}
	order := phaseOrder(s)
	unit := unitFor(s.AvgStepS)
	p := newCurves(false, unit.axis("time a step")).withLegend()
	draw := func(name string, i int, c goodput.Curve) {
		p.line(name, seriesColour(i), c, func(at goodput.Point) float64 { return unit.of(at.Mean) })
	}
	others := goodput.Curve{Points: make([]goodput.Point, len(curves[0].Points))}
	for i, name := range order {
		if at := slices.IndexFunc(curves, func(c goodput.Curve) bool { return c.Name == name }); at >= 0 {
			draw(name, i, curves[at])
		}
	}
	if len(curves) > len(p.MultiSeries) {
		for _, c := range curves {
			for i, point := range c.Points {
				others.Points[i].X = point.X
				if !slices.Contains(order, c.Name) {
					others.Points[i].Mean += point.Mean
				}
			}
		}
		draw("other phases", maxPhases, others)
	}
	return p.doneCurves(binned(curves[0]), "A phase's time leaves out the phases inside it.")
}

// digits is trim for values of any size.
func digits(x float64) float64 {
	if size := math.Abs(x); size < 1e-6 || size > 1e15 {
		return x
	}
	return trim(x)
}

// Metric shows one of the trainer's own figures.
func Metric(c goodput.Curve) *Chart {
	p := newCurves(c.OverTime, c.Name)
	p.YAxisList[0].Scale = opts.Bool(true)
	p.line(c.Name, seriesColour(0), c, func(at goodput.Point) float64 { return digits(at.Mean) })
	return p.doneCurves(binned(c))
}

// Samples shows a line for each GPU or host, or if there are many, their mean and range.
func Samples(samples []goodput.Sample, axis string, scale float64) *Chart {
	if len(samples) == 0 {
		return nil
	}
	p := newCurves(true, axis).withLegend()
	mean := func(at goodput.Point) float64 { return digits(at.Mean * scale) }
	if len(samples) <= paletteSize {
		for i, sample := range samples {
			p.line(rundoc.SampleName(sample, samples[0].Host != samples[len(samples)-1].Host), seriesColour(i), sample.Curve, mean)
		}
		return p.doneCurves()
	}
	at := map[int64]goodput.Point{}
	for _, sample := range samples {
		for _, point := range sample.Points {
			all, seen := at[point.X]
			if !seen {
				all = goodput.Point{X: point.X, Min: point.Mean, Max: point.Mean}
			}
			all.Count++
			all.Mean += point.Mean/float64(all.Count) - all.Mean/float64(all.Count)
			all.Min = min(all.Min, point.Mean)
			all.Max = max(all.Max, point.Mean)
			at[point.X] = all
		}
	}
	across := goodput.Curve{OverTime: true}
	for _, x := range slices.Sorted(maps.Keys(at)) {
		across.Points = append(across.Points, at[x])
	}
	p.line("highest", seriesColour(2), across, func(at goodput.Point) float64 { return digits(at.Max * scale) })
	p.line("mean", seriesColour(0), across, mean)
	p.line("lowest", seriesColour(1), across, func(at goodput.Point) float64 { return digits(at.Min * scale) })
	return p.doneCurves(fmt.Sprintf("Across all %d.", len(samples)))
}
