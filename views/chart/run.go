package chart

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
)

const (
	maxPhases    = paletteSize - 1
	maxRankBars  = 256
	maxAttempts  = 30
	maxRunCauses = 12
)

// A category keeps its colour in every chart of a run.
var categoryColours = map[string]string{
	goodput.Step: "--d2", goodput.DataLoading: "--d3", goodput.Checkpoint: "--d1", goodput.Eval: "--d4", goodput.Compilation: "--d6",
	goodput.Idle: "--d0", goodput.Restart: "--d7", goodput.LostProgress: "--bad", goodput.Stalling: "--warn",
}

// CategoryClass is the CSS class that carries a category's colour.
func CategoryClass(category string) string { return categoryColour(category)[2:] }

func categoryColour(category string) string {
	if colour, ok := categoryColours[category]; ok {
		return colour
	}
	return "--d5"
}

// longUnit is unitFor, with minutes and hours.
func longUnit(largest float64) timeUnit {
	switch {
	case largest >= 2*3600:
		return timeUnit{"h", 1.0 / 3600}
	case largest >= 2*60:
		return timeUnit{"min", 1.0 / 60}
	}
	return unitFor(largest)
}

// Breakdown shows each category's share of the wall time.
func Breakdown(b goodput.Breakdown) *Chart {
	if b[goodput.WallTime] == 0 {
		return nil
	}
	categories := b.Categories()
	categories = categories[:min(len(categories), maxRunCauses)]
	var rows []string
	var bars []opts.BarData
	for _, name := range categories {
		rows = append(rows, goodput.Words(name))
		bars = append(bars, opts.BarData{
			Name: goodput.Words(name) + "\n" + goodput.Duration(b[name]), Value: trim(100 * b.Share(name)), ItemStyle: &opts.ItemStyle{Color: categoryColour(name)},
			Label: &opts.Label{Show: opts.Bool(true), Position: "right", Formatter: figure.Percent(b.Share(name)), Color: "--text"},
		})
	}
	p := newRows("share of wall time (%)", rows, 28)
	p.GridList[0].Right = "48"
	p.add(charts.SingleSeries{Type: "bar", BarMaxWidth: "18", Data: bars})
	return p.done()
}

// Attempts shows when each attempt ran, and the restart before it.
func Attempts(attempts []goodput.Attempt) *Chart {
	if len(attempts) == 0 {
		return nil
	}
	since := func(ns int64) float64 { return float64(ns-attempts[0].StartNS) / 1e9 }
	unit := longUnit(since(attempts[len(attempts)-1].EndNS))
	first := max(0, len(attempts)-maxAttempts)
	var rows []string
	var before, restarts, ran []opts.BarData
	for i := first; i < len(attempts); i++ {
		start := since(attempts[i].StartNS)
		end := since(attempts[i].EndNS)
		stopped := start
		if i > 0 {
			stopped = min(start, since(attempts[i-1].EndNS))
		}
		rows = append(rows, "attempt "+strconv.Itoa(i+1))
		before = append(before, opts.BarData{Value: unit.of(stopped), Tooltip: &opts.Tooltip{Show: opts.Bool(false)}})
		restarts = append(restarts, opts.BarData{Name: "restart\n" + goodput.Duration(start-stopped), Value: unit.of(start - stopped)})
		ran = append(ran, opts.BarData{Name: "ran for " + goodput.Duration(end-start), Value: unit.of(end - start)})
	}
	p := newRows(unit.axis("time since the start"), rows, 26).withLegend()
	p.add(charts.SingleSeries{Type: "bar", Stack: "all", Color: "transparent", BarMaxWidth: "18", Data: before})
	p.add(charts.SingleSeries{Name: "restart", Type: "bar", Stack: "all", Color: categoryColour(goodput.Restart), Data: restarts})
	p.add(charts.SingleSeries{Name: "running", Type: "bar", Stack: "all", Color: seriesColour(0), Data: ran})
	if first > 0 {
		return p.done(fmt.Sprintf("The chart has the last %d attempts.", maxAttempts))
	}
	return p.done()
}

// phaseOrder names the phases that get a colour of their own, so that each has the same in every chart.
func phaseOrder(s *goodput.Summary) []string {
	names := slices.Sorted(maps.Keys(s.PhaseS))
	names = slices.DeleteFunc(names, func(name string) bool { return s.PhaseS[name] == 0 })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(s.PhaseS[b], s.PhaseS[a]) })
	names = names[:min(len(names), maxPhases)]
	slices.Sort(names) // so that colours stay as the sizes change
	return names
}

// Ranks shows the parts of each rank's mean step, with the wait for data before it.
func Ranks(s *goodput.Summary) *Chart {
	ranks := slices.DeleteFunc(slices.Clone(s.Ranks), func(k goodput.Rank) bool { return k.StepCount+k.LostSteps == 0 })
	if len(ranks) < 2 {
		return nil
	}
	var note string
	if len(ranks) > maxRankBars {
		named := slices.DeleteFunc(slices.Clone(ranks[maxRankBars:]), func(k goodput.Rank) bool { return !s.Names(k.Number) })
		ranks = append(ranks[:maxRankBars], named...)
		note = fmt.Sprintf("The chart has the first %d ranks, and any other that this page names.", maxRankBars)
	}
	phases := phaseOrder(s)
	unit := unitFor(ranks[0].AvgStepS)
	p := newXY("rank", unit.axis("mean time a step")).withLegend()
	var labels []string
	for _, k := range ranks {
		labels = append(labels, strconv.Itoa(k.Number))
	}
	p.XAxisList[0].Type = "category"
	p.SetXAxis(labels)
	stack := func(name, colour string, total func(goodput.Rank) float64) {
		var bars []opts.BarData
		for _, k := range ranks {
			mean := total(k) / float64(k.StepCount+k.LostSteps)
			bars = append(bars, opts.BarData{Name: fmt.Sprintf("rank %d\n%s %s", k.Number, name, figure.Seconds(mean)), Value: unit.of(mean)})
		}
		p.add(charts.SingleSeries{Name: name, Type: "bar", Stack: "all", Color: colour, BarMaxWidth: "56", Data: bars})
	}
	stack(goodput.Words(goodput.DataLoading), categoryColour(goodput.DataLoading), func(k goodput.Rank) float64 { return k.Breakdown[goodput.DataLoading] })
	for i, name := range phases {
		stack(name, seriesColour(i), func(k goodput.Rank) float64 { return k.PhaseS[name] })
	}
	rest := "rest of the step"
	colour := seriesColour(maxPhases)
	if len(phases) == 0 {
		rest = goodput.Step
		colour = categoryColour(goodput.Step)
	}
	stack(rest, colour, func(k goodput.Rank) float64 {
		left := k.Breakdown.Stepping()
		for _, name := range phases {
			left -= k.PhaseS[name]
		}
		return max(0, left)
	})
	return p.done("Ranks that step together have bars of one height. A slow one has more data loading or forward time, and the others wait in their backward pass.", note)
}

// RunCauses shows how much time each cause adds to the head run or takes from it.
func RunCauses(steady *goodput.Steady) *Chart {
	if steady == nil || len(steady.Causes) == 0 {
		return nil
	}
	c := steady.Readable()
	unit := unitFor(max(c.Causes[0].AddedS, -c.Causes[0].AddedS))
	var rows []string
	var bars []opts.BarData
	for _, cause := range c.Causes[:min(len(c.Causes), maxRunCauses)] {
		colour := "--good"
		if cause.AddedS > 0 {
			colour = "--bad"
		}
		rows = append(rows, cause.Words())
		bars = append(bars, opts.BarData{Name: cause.Words() + "\n" + figure.Added(cause.AddedS), Value: unit.of(cause.AddedS), ItemStyle: &opts.ItemStyle{Color: colour}})
	}
	p := newRows(unit.axis("time added per "+c.Unit), rows, 28)
	p.add(charts.SingleSeries{Type: "bar", BarMaxWidth: "18", Data: bars})
	return p.done("Bars to the left are time saved. They add up to the whole change.")
}
