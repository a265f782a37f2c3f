// Package history names the figures that can be followed from report to report.
package history

import (
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// Figure is something that a group has one value of. Keys are stored.
type Figure struct {
	Key, Title string
	// Unit labels an axis, on which values are multiplied by Scale.
	Unit   string
	Scale  float64
	Format func(float64) string
	value  func(report.Cell) *float64
}

// Figures lists them, the default first.
var Figures = []Figure{
	ofMetric("mean", "s", 1), ofMetric("p95", "s", 1), ofMetric("ttft", "ms", 1e3), ofMetric("tpot", "ms", 1e3), ofMetric("tokens_per_s", "tokens/s", 1),
	{"contention", "latency against the baseline", "×", 1, figure.Times, func(c report.Cell) *float64 {
		if c.Comparison == nil {
			return nil
		}
		return c.Comparison.LatencyRatio
	}},
	{"throughput", "throughput", "requests/s", 1, figure.Rate, func(c report.Cell) *float64 { return c.Group.Throughput() }},
	{"failures", "failure rate", "%", 100, figure.Percent, func(c report.Cell) *float64 {
		if c.Group.SummaryOnly && c.Group.Completed+c.Group.Failed == 0 {
			return nil
		}
		return &c.Group.FailureRate
	}},
}

func ofMetric(key, unit string, scale float64) Figure {
	m := report.FindMetric(key)
	return Figure{key, m.Noun(), unit, scale, m.Format, func(c report.Cell) *float64 { return m.Value(c.Group) }}
}

// Value is one figure of one group of a report.
type Value struct {
	Deployment, Scenario, Figure string
	Value                        float64
}

// Values takes every figure that was measured from a report.
func Values(r *report.Report) []Value {
	var values []Value
	for _, row := range r.Grid().Rows {
		for _, cell := range row.Cells {
			for i := 0; i < len(Figures) && cell.Group != nil; i++ {
				if value := Figures[i].value(cell); value != nil {
					values = append(values, Value{cell.Group.Deployment, row.Scenario, Figures[i].Key, *value})
				}
			}
		}
	}
	return values
}

// Point is a value with its report.
type Point struct {
	Value
	ReportID, ReportName string
	Created              time.Time
}
