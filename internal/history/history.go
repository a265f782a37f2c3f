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
	{"mean", "mean latency", "s", 1, figure.Seconds, func(c report.Cell) *float64 { return c.Group.LatencyMeanS }},
	{"p95", "p95 latency", "s", 1, figure.Seconds, func(c report.Cell) *float64 { return c.Group.LatencyP95S }},
	{"contention", "latency against the baseline", "×", 1, figure.Times, func(c report.Cell) *float64 {
		if c.Comparison == nil {
			return nil
		}
		return c.Comparison.LatencyRatio
	}},
	{"throughput", "throughput", "requests/s", 1, figure.Rate, func(c report.Cell) *float64 { return c.Group.ActiveQPS }},
	{"failures", "failure rate", "%", 100, figure.Percent, func(c report.Cell) *float64 { return &c.Group.FailureRate }},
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
