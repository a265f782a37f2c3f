// Package chart builds the ECharts options of the pages.
//
// Options travel as JSON in an attribute, never through go-echarts' own
// renderer, which does not escape names. A colour is the name of a CSS token,
// and a data item's name is its tooltip; static/js/charts.js resolves both.
package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

const (
	paletteSize = 8
	// maxRows bounds a chart that has a row for each thing.
	maxRows = 40
)

// Chart is one chart's options. A nil *Chart has nothing to show.
type Chart struct {
	Option map[string]any
	Height int
	// Note says how to read it, or what it leaves out.
	Note string
}

// Palette gives each deployment of a report its colour.
type Palette map[string]int

// NewPalette is that of a report's deployments.
func NewPalette(r *report.Report) Palette {
	var names []string
	for _, d := range r.Deployments {
		names = append(names, d.Deployment)
	}
	if names == nil {
		names = r.TracedDeployments()
	}
	return PaletteOf(names)
}

// PaletteOf gives P1 to P8 the same colours everywhere, and the other deployments those left over.
func PaletteOf(deployments []string) Palette {
	palette, taken := Palette{}, map[int]bool{}
	var others []string
	for _, name := range deployments {
		n, err := strconv.Atoi(strings.TrimPrefix(label.PNumber(name), "P"))
		if err == nil && n >= 1 && n <= paletteSize && !taken[n-1] {
			palette[name] = n - 1
			taken[n-1] = true
		} else {
			others = append(others, name)
		}
	}
	slices.SortFunc(others, label.Natural)
	next := 0
	for _, name := range others {
		for taken[next] {
			next++
		}
		palette[name] = next % paletteSize
		next++
	}
	return palette
}

// Class is the CSS class that carries a deployment's colour.
func (p Palette) Class(deployment string) string { return fmt.Sprintf("d%d", p[deployment]) }

func (p Palette) colour(deployment string) string { return "--" + p.Class(deployment) }

// seriesColour is for series that are not deployments.
func seriesColour(i int) string { return fmt.Sprintf("--s%d", i%paletteSize) }

var symbols = []struct{ name, glyph string }{{"circle", "●"}, {"triangle", "▲"}, {"rect", "■"}, {"diamond", "◆"}}

// plot is a chart with two axes, under construction.
type plot struct {
	*charts.Scatter
	height int
}

func newPlot(xName string, y opts.YAxis, height int) plot {
	p := plot{charts.NewScatter(), height}
	top := "12"
	if y.Name != "" {
		top = "32"
	}
	p.SetGlobalOptions(
		charts.WithAnimation(false),
		charts.WithLegendOpts(opts.Legend{Show: opts.Bool(false)}),
		charts.WithGridOpts(opts.Grid{Left: "6", Right: "22", Top: top, Bottom: "28", ContainLabel: opts.Bool(true)}),
		charts.WithXAxisOpts(opts.XAxis{Type: "value", Name: xName, NameLocation: "middle", NameGap: 26, AxisLabel: &opts.AxisLabel{HideOverlap: opts.Bool(true)}}),
		charts.WithYAxisOpts(y),
	)
	return p
}

// newRows starts a chart with a labelled row for each thing.
func newRows(xName string, rows []string, rowHeight int) plot {
	axis := opts.YAxis{
		Type: "category", Data: rows, Inverse: opts.Bool(true),
		// ECharts measures the room for labels in their own font, not in the theme's.
		AxisLabel: &opts.AxisLabel{Interval: "0", FontFamily: "system-ui, sans-serif"}, AxisLine: &opts.AxisLine{OnZero: opts.Bool(false)},
	}
	return newPlot(xName, axis, max(170, 75+rowHeight*len(rows)))
}

// newXY starts a chart with two numeric axes.
func newXY(xName, yName string) plot {
	return newPlot(xName, opts.YAxis{Type: "value", Name: yName, AxisLabel: &opts.AxisLabel{}}, 320)
}

func (p plot) add(series charts.SingleSeries) { p.MultiSeries = append(p.MultiSeries, series) }

// withLegend names the series under the chart.
func (p plot) withLegend() plot {
	p.Legend = opts.Legend{Show: opts.Bool(true), Type: "scroll", Bottom: "0", ItemWidth: 16, ItemHeight: 12}
	p.GridList[0].Bottom = "58"
	p.height += 30
	return p
}

func (p plot) done(notes ...string) *Chart {
	p.Validate()
	option := p.JSON()
	for _, unused := range []string{"title", "toolbox", "tooltip", "color"} {
		delete(option, unused)
	}
	return &Chart{option, p.height, strings.TrimSpace(strings.Join(notes, " "))}
}

// firstRows keeps as many items as a chart has room for, and says if that is not all.
func firstRows[T any](items []T) (kept []T, note string) {
	if len(items) <= maxRows {
		return items, ""
	}
	return items[:maxRows], fmt.Sprintf("The chart has %d of %s rows; choose a scenario to see others.", maxRows, figure.Count(len(items)))
}

// timeUnit suits an axis whose largest value is so many seconds.
type timeUnit struct {
	name      string
	perSecond float64
}

func unitFor(largest float64) timeUnit {
	switch {
	case largest >= 1 || largest == 0:
		return timeUnit{"s", 1}
	case largest >= 1e-3:
		return timeUnit{"ms", 1e3}
	}
	return timeUnit{"µs", 1e6}
}

func (u timeUnit) of(seconds float64) float64 { return trim(seconds * u.perSecond) }

func (u timeUnit) axis(name string) string { return name + " (" + u.name + ")" }

// trim drops digits that no pixel shows, to keep pages small.
func trim(x float64) float64 {
	if x == 0 {
		return 0
	}
	scale := math.Pow10(min(12, 5-int(math.Floor(math.Log10(math.Abs(x))))))
	return math.Round(x*scale) / scale
}

// rowName is a group in a row's label, without its scenario where all have the same.
func rowName(r *report.Report, deployment, scenario string) string {
	if r.Options.Scenario != "" || len(r.Scenarios) == 1 {
		return r.Short(deployment)
	}
	return r.Short(deployment) + " · " + r.Title(scenario)
}
