// Package history follows the groups of many reports over time, and finds where a figure changed for good.
package history

import (
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/report"
)

// MostReports is how far a history reaches back.
const MostReports = 5000

// Group is what is stored of one group of a report, so that a history reads no facts.
type Group struct {
	facts.Owner
	Name       string
	Conditions facts.Conditions
	AllFailed  bool
	// Figures are the followed metrics that it has, by key.
	Figures map[string]float64
}

// Groups takes what a history needs from a report.
func Groups(r *report.Report) []Group {
	var groups []Group
	followed := report.MetricsFor(report.Followed)
	for i := range r.Groups {
		g := &r.Groups[i]
		figures := map[string]float64{}
		for _, metric := range followed {
			if value := metric.Value(g); value != nil {
				figures[metric.Key] = *value
			}
		}
		owner := facts.Owner{Deployment: g.Deployment, Scenario: g.Scenario}
		groups = append(groups, Group{Owner: owner, Name: g.Name, Conditions: g.Conditions(), AllFailed: g.AllFailed() && g.Failed > 0, Figures: figures})
	}
	return groups
}

// Run is one report in a history.
type Run struct {
	ReportID string    `json:"report_id"`
	Name     string    `json:"name"`
	Measured time.Time `json:"measured_at"`
	// Commit is the value of its tag "commit".
	Commit report.Label `json:"commit"`
}

// Reading is one figure of one group of a run. Its group's Figures are not filled in.
type Reading struct {
	*Run
	Group Group
	Value *float64
}
