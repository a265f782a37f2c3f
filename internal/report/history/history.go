// Package history holds the values of the metrics that are followed from report to report.
package history

import (
	"time"

	"stallwatch/internal/report"
)

// Value is one metric of one group of a report. Figure is the metric's key.
type Value struct {
	Deployment, Scenario, Figure string
	Value                        float64
}

// Values takes every followed metric that was measured from a report.
func Values(r *report.Report) []Value {
	var values []Value
	for _, metric := range report.MetricsFor(report.Followed) {
		for i, g := range r.Groups {
			if value := metric.Value(&r.Groups[i]); value != nil {
				values = append(values, Value{g.Deployment, g.Scenario, metric.Key, *value})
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
