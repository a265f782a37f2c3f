package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// Ratios shows each comparison with its interval, against the class limits.
func Ratios(r *report.Report, palette Palette) *Chart {
	shown, omitted := firstRows(slices.DeleteFunc(r.Ranked(), func(c *report.Comparison) bool { return c.LatencyRatio == nil }))
	if len(shown) == 0 {
		return nil
	}
	slices.SortFunc(shown, func(a, b *report.Comparison) int { return byScenario(a.Head, b.Head) })
	var rows []string
	for _, c := range shown {
		rows = append(rows, rowName(r, c.Deployment, c.Scenario))
	}
	p, bars := changes(r.ComparedOn(), rows, shown, palette)
	p.GridList[0].Top = "24"
	p.add(limit(percent(report.SecondaryRatio), "10%", "--warn", "dashed", "right"))
	p.add(limit(percent(report.PrimaryRatio), "20%", "--bad", "dashed", "left"))
	return p.done(bars, "Secondary starts at 10%, primary at 20%.", omitted)
}

func percent(ratio float64) float64 { return trim((ratio - 1) * 100) }

// changes draws a row for each comparison, all of which have a ratio. bars is a note on the intervals, if there are any.
func changes(metric *report.Metric, rows []string, comparisons []*report.Comparison, palette Palette) (p plot, bars string) {
	p = newRows("change in "+metric.Cost()+" (%)", rows, 34)
	for row, c := range comparisons {
		colour := palette.colour(c.Deployment)
		tip := rows[row] + "\n" + figure.Change(*c.LatencyRatio)
		if c.RatioLow != nil {
			tip = tip + " (" + c.Interval() + ")"
			bars = "Bars are 95% intervals."
			p.add(charts.SingleSeries{
				Type: "line", Color: colour, Symbol: "rect", SymbolSize: []int{1, 10}, LineStyle: &opts.LineStyle{Width: 2},
				Data: []opts.LineData{{Name: tip, Value: []any{percent(*c.RatioLow), row}}, {Name: tip, Value: []any{percent(*c.RatioHigh), row}}},
			})
		}
		p.add(charts.SingleSeries{
			Type: "scatter", SymbolSize: 11, ItemStyle: &opts.ItemStyle{Color: colour, Opacity: opts.Float(1)},
			Data: []opts.ScatterData{{Name: tip, Value: []any{percent(*c.LatencyRatio), row}}},
		})
	}
	p.add(limit(0, "", "--muted", "solid", "center"))
	return p, bars
}

// limit is a vertical line. Its unseen point stretches the axis to include it.
func limit(x float64, text, colour, dash, align string) charts.SingleSeries {
	return charts.SingleSeries{
		Type: "scatter", Symbol: "none", Data: []opts.ScatterData{{Value: []any{x * 1.05, 0}}},
		MarkLines: &opts.MarkLines{
			Data: []any{opts.MarkLineNameXAxisItem{Name: text, XAxis: x}},
			MarkLineStyle: opts.MarkLineStyle{
				Symbol: []string{"none", "none"}, LineStyle: &opts.LineStyle{Color: colour, Type: dash},
				Label: &opts.Label{Show: opts.Bool(text != ""), Position: "start", Formatter: "{b}", Color: colour, Align: align},
			},
		},
	}
}

func byScenario(a, b *report.Group) int {
	return cmp.Or(report.ByScenario(a, b), label.Natural(a.Deployment, b.Deployment))
}

// measured returns the groups that have a latency, by scenario.
func measured(r *report.Report) []*report.Group {
	var groups []*report.Group
	for i, g := range r.Groups {
		if g.Summary != nil {
			groups = append(groups, &r.Groups[i])
		}
	}
	slices.SortFunc(groups, byScenario)
	return groups
}

// Distributions shows each group's latencies as a box. A summary has too few percentiles for one.
func Distributions(r *report.Report, palette Palette) *Chart {
	all, summaries := measured(r), ""
	isSummary := func(g *report.Group) bool { return g.SummaryOnly }
	if slices.ContainsFunc(all, isSummary) {
		summaries = "Groups with only a summary are left out."
	}
	groups, omitted := firstRows(slices.DeleteFunc(all, isSummary))
	if len(groups) == 0 {
		return nil
	}
	var rows []string
	largest := 0.0
	for _, g := range groups {
		rows = append(rows, rowName(r, g.Deployment, g.Scenario))
		largest = max(largest, g.Summary.P95)
	}
	unit := unitFor(largest)
	var boxes []opts.BoxPlotData
	for row, g := range groups {
		s := g.Summary
		boxes = append(boxes, opts.BoxPlotData{
			Name: fmt.Sprintf("%s, %s\nmin %s\nmedian %s\np95 %s\nmax %s", rows[row], figure.Plural(s.N, "request"),
				figure.Seconds(s.Min), figure.Seconds(s.P50), figure.Seconds(s.P95), figure.Seconds(s.Max)),
			Value:     []float64{unit.of(s.P5), unit.of(s.P25), unit.of(s.P50), unit.of(s.P75), unit.of(s.P95)},
			ItemStyle: &opts.ItemStyle{Color: "--sunken", BorderColor: palette.colour(g.Deployment), BorderWidth: 1.8},
		})
	}
	p := newRows(unit.axis("latency"), rows, 27)
	p.add(charts.SingleSeries{Type: "boxplot", Data: boxes})
	return p.done("Boxes hold the middle half, with the median. Whiskers reach p5 and p95.", summaries, omitted)
}

// Tradeoff places each group by its throughput and its latency.
func Tradeoff(r *report.Report, palette Palette) *Chart {
	groups, omitted := firstRows(slices.DeleteFunc(measured(r), func(g *report.Group) bool { return g.Throughput() == nil }))
	if len(groups) == 0 {
		return nil
	}
	unit := unitFor(slices.MaxFunc(groups, func(a, b *report.Group) int { return cmp.Compare(a.Summary.Mean, b.Summary.Mean) }).Summary.Mean)
	p := newXY("throughput (requests/s)", unit.axis("mean latency"))
	var scenarios, key []string
	shares := ""
	for _, g := range groups {
		if !slices.Contains(scenarios, g.Scenario) {
			key = append(key, symbols[len(scenarios)%len(symbols)].glyph+"\u00a0"+g.Title)
			scenarios = append(scenarios, g.Scenario)
		}
		style := &opts.ItemStyle{Color: palette.colour(g.Deployment), Opacity: opts.Float(1)}
		if g.Mixed() {
			style.BorderColor = style.Color
			style.BorderWidth = 2
			style.Color = "--surface"
			shares = "A hollow mark is one scenario's share of a mixed host."
		}
		p.add(charts.SingleSeries{
			Name: r.Short(g.Deployment), Type: "scatter", SymbolSize: 12, Symbol: symbols[(len(scenarios)-1)%len(symbols)].name, ItemStyle: style,
			Label: &opts.Label{Show: opts.Bool(true), Position: "top", Formatter: "{a}", Color: "--text"},
			Data: []opts.ScatterData{{
				Name:  fmt.Sprintf("%s\n%s at %s", rowName(r, g.Deployment, g.Scenario), figure.Seconds(g.Summary.Mean), figure.Rate(*g.Throughput())),
				Value: []float64{trim(*g.Throughput()), unit.of(g.Summary.Mean)},
			}},
		})
	}
	legend := ""
	if len(key) > 1 && len(key) <= len(symbols) {
		legend = strings.Join(key, ", ") + "."
	}
	return p.done("Lower and further right is better.", legend, shares, omitted)
}
