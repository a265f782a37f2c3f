package reportdoc

import (
	"net/url"
	"slices"
	"strings"

	"stallwatch/internal/report"
)

// View is everything that a reader can change on a report. It lives in the URL.
type View struct {
	report.Options
	// Sort is the key of a column of the groups table, after a "-" for descending.
	Sort string
	// Timeline is the deployment whose requests are shown over time.
	Timeline string
	// Why and On are the deployment and scenario of the comparison that is explained.
	Why, On string
	// Relabel numbers the row of the table of files that is picked for relabelling, from 1.
	Relabel string
}

func (v *View) parameters() map[string]*string {
	return map[string]*string{
		"baseline": &v.Baseline, "scenario": &v.Scenario, "metric": &v.Metric, "sort": &v.Sort, "timeline": &v.Timeline, "why": &v.Why, "on": &v.On,
		"slo": &v.SLO, "fail_on": &v.FailOn, "max_failed": &v.MaxFailed, "relabel": &v.Relabel,
		"manifest": &v.Manifest, "buckets": &v.Edges, "gpu_mem_gb": &v.GPUMemGB, "budget_s": &v.BudgetS, "bucket_count": &v.Suggested,
	}
}

// ParseView reads a view from a query.
func ParseView(query url.Values) View {
	var v View
	readParameters(query, v.parameters())
	return v
}

func readParameters(query url.Values, into map[string]*string) {
	for name, value := range into {
		*value = query.Get(name)
	}
}

// Values are the parameters that are not at their default.
func (v View) Values() url.Values { return givenParameters(v.parameters()) }

func givenParameters(parameters map[string]*string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if *value != "" {
			query.Set(name, *value)
		}
	}
	return query
}

// Query is the view as the end of a URL: "" for the default, else from the "?" on.
func (v View) Query() string {
	return strings.TrimSuffix("?"+v.Values().Encode(), "?")
}

// focus returns the comparison that the view explains: the chosen one, else the verdict's. It may be nil.
func (v View) focus(ranked []*report.Comparison) (c *report.Comparison, isChosen bool) {
	if len(ranked) == 0 {
		return nil, false
	}
	at := slices.IndexFunc(ranked, func(c *report.Comparison) bool { return c.Deployment == v.Why && c.Scenario == v.On })
	return ranked[max(0, at)], at >= 0
}
