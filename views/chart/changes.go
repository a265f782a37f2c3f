package chart

import (
	"fmt"
	"slices"

	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
)

// Changes shows how each group moved between two reports.
func Changes(result *compare.Result, palette Palette) *Chart {
	shown := slices.DeleteFunc(result.Ranked(), func(g *compare.Group) bool { return g.LatencyRatio == nil })
	omitted := ""
	if len(shown) > maxRows {
		shown = shown[:maxRows]
		omitted = fmt.Sprintf("The chart has the table's first %d rows.", maxRows)
	}
	if len(shown) == 0 {
		return nil
	}
	var rows []string
	var comparisons []*report.Comparison
	for _, g := range shown {
		rows = append(rows, result.Name(g.Key))
		comparisons = append(comparisons, &g.Comparison)
	}
	p, bars := changes(result.Metric(), rows, comparisons, palette)
	return p.done("Left of the line is faster.", bars, omitted)
}
