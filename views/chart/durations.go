package chart

import (
	"fmt"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts/durations"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// Durations is a manifest's histogram, with the edges drawn.
func Durations(m *report.Manifest) *Chart {
	const bars, mostRows = 120, 0.995
	d := m.Distribution
	last := m.Edges[len(m.Edges)-1]
	ticks := durations.Ticks(max(last, d.Quantile(mostRows)), bars)
	var data []opts.BarData
	for i, to := range ticks[1:] {
		from, colour := ticks[i], "--compute"
		if to <= m.Edges[0] || from >= last {
			colour = "--host"
		}
		rows := d.Between(from, to).Count
		data = append(data, opts.BarData{
			Name:  fmt.Sprintf("%s to %s s\n%s", report.Edge(from), report.Edge(to), figure.Plural(rows, "row")),
			Value: []any{trim((from + to) / 2), rows}, ItemStyle: &opts.ItemStyle{Color: colour},
		})
	}
	p := newXY("duration (s)", "rows")
	end := ticks[len(ticks)-1]
	p.XAxisList[0].Min = 0
	p.XAxisList[0].Max = end
	p.XAxisList[0].SplitLine = &opts.SplitLine{Show: opts.Bool(false)}
	p.XAxisList[0].AxisLabel.ShowMaxLabel = opts.Bool(false)
	lines := &opts.MarkLines{MarkLineStyle: opts.MarkLineStyle{
		Symbol: []string{"none", "none"}, LineStyle: &opts.LineStyle{Color: "--text", Type: "dashed"},
		Label: &opts.Label{Show: opts.Bool(len(m.Edges) <= 12), Position: "end", Formatter: "{b}", Color: "--text"},
	}}
	for _, edge := range m.Edges {
		if edge > 0 {
			lines.Data = append(lines.Data, opts.MarkLineNameXAxisItem{Name: report.Edge(edge), XAxis: edge})
		}
	}
	p.add(charts.SingleSeries{Type: "bar", BarCategoryGap: "12%", Data: data, MarkLines: lines})
	beyond := ""
	if rows := d.Between(end, durations.Longest).Count + d.TooLong; rows > 0 {
		beyond = fmt.Sprintf("The chart ends before the longest %s.", figure.Plural(rows, "row"))
	}
	return p.done("Dashed lines are the edges; grey rows are in no bucket.", beyond)
}
