package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Metric is a figure that a group has one value of. Metrics lists them.
type Metric struct {
	// Key names it in flags, URLs and the stored history, and so never changes.
	Key string
	// Title names it on its own, and Column in a table.
	Title, Column string
	Unit          figure.Unit
	// HigherIsBetter says that its ratio divides the baseline by the candidate.
	HigherIsBetter bool
	Uses           Uses
	// Value is nil where the group lacks the figure.
	Value func(*Group) *float64
	// sample gives the values that the figure is the mean of. Other figures have an interval only from repeats.
	sample func(*Group) stats.Moments
}

// Uses is the set of places where a metric is offered.
type Uses uint8

// The uses of a metric.
const (
	Compared     Uses = 1 << iota // it can be chosen as Options.Metric
	Followed                      // it is stored with each report, for the history
	InGroupTable                  // it is a column in the table of groups
	InTokenTable                  // it is a column in the table of tokens
	Tail                          // it is watched for getting much worse while the mean does not
	PageOnly                      // a terminal has no room for that column
)

// MetricsFor returns the metrics that have all of the uses, in the registry's order.
func MetricsFor(uses Uses) []*Metric {
	return slices.DeleteFunc(slices.Clone(Metrics), func(m *Metric) bool { return m.Uses&uses != uses })
}

// FindMetric returns the metric that has the key and the use, or nil. An empty key means the default.
func FindMetric(key string, use Uses) *Metric {
	key = cmp.Or(key, Metrics[0].Key)
	for _, m := range Metrics {
		if m.Key == key && m.Uses&use == use {
			return m
		}
	}
	return nil
}

// ComparedKeys lists the choices for Options.Metric, for help and errors.
func ComparedKeys() string {
	var keys []string
	for _, m := range MetricsFor(Compared) {
		keys = append(keys, m.Key)
	}
	return strings.Join(keys, ", ")
}

// IsDefault reports whether it is the mean latency, the only figure that causes and stages add up to.
func (m *Metric) IsDefault() bool { return m.Key == Metrics[0].Key }

// Noun is the title inside a sentence.
func (m *Metric) Noun() string { return strings.ToLower(m.Title) }

// Cost is what its ratios are of, inside a sentence. A rate is turned into a time, so that more is always worse.
func (m *Metric) Cost() string {
	if m.HigherIsBetter {
		return "time for the same output"
	}
	return m.Noun()
}

// Show is a group's figure for people.
func (m *Metric) Show(g *Group) string { return figure.Or(m.Value(g), m.Unit.Format) }

// Ratio is above 1 where head is worse than base. low and high are its 95% interval. Any may be nil.
func (m *Metric) Ratio(base, head *Group) (ratio, low, high *float64) {
	if m.HigherIsBetter {
		base, head = head, base
	}
	ratio = stats.Divide(m.Value(head), m.Value(base))
	if ratio == nil {
		return nil, nil, nil
	}
	before, after := m.overRuns(base), m.overRuns(head)
	if min(before.N, after.N) < 2 {
		if m.sample == nil {
			return ratio, nil, nil
		}
		before, after = m.sample(base), m.sample(head)
	}
	from, to, ok := stats.RatioInterval(before, after)
	if !ok {
		return ratio, nil, nil
	}
	return ratio, &from, &to
}

// overRuns describes the figures of a group's repeats.
func (m *Metric) overRuns(g *Group) stats.Moments {
	var values []float64
	for i := range g.repeats {
		if value := m.Value(&g.repeats[i]); value != nil {
			values = append(values, *value)
		}
	}
	return stats.MomentsOf(values)
}

// Legend says how to read a grid of its ratios.
func (m *Metric) Legend() string {
	how := ", with its 95% interval"
	switch {
	case m.HigherIsBetter:
		how = ", as the added time for the same output: half the rate is +100%. A rate has an interval only from repeats"
	case m.sample == nil:
		how = ". A percentile has an interval only from repeats"
	}
	return m.Title + " against the baseline" + how + ". Primary is 20% or more, secondary 10% or more."
}

// ComparedOn is the metric of this view.
func (r *Report) ComparedOn() *Metric { return FindMetric(r.Metric, Compared) }

func (r *Report) chooseMetric(key string) error {
	r.Metrics = []string{}
	for _, m := range MetricsFor(Compared) {
		if slices.ContainsFunc(r.Groups, func(g Group) bool { return m.Value(&g) != nil }) {
			r.Metrics = append(r.Metrics, m.Key)
		}
	}
	m := FindMetric(key, Compared)
	switch {
	case m == nil:
		return fault.InField("metric", "there is no metric %q; the metrics are %s", key, ComparedKeys())
	case m.IsDefault():
		r.Options.Metric = ""
	case !slices.Contains(r.Metrics, key):
		// Comparing nothing would let a gate on it pass.
		return fault.InField("metric", "the bundle has no %s; its metrics are %s", m.Noun(), cmp.Or(strings.Join(r.Metrics, ", "), "none"))
	}
	r.Metric = m.Key
	return nil
}

// OtherMetrics suggests what the two groups can be compared on, where this view's metric fails.
func (c *Comparison) OtherMetrics() string {
	if c.Classification != Unknown {
		return ""
	}
	var others []string
	for _, m := range MetricsFor(Compared) {
		if ratio, _, _ := m.Ratio(c.Base, c.Head); ratio != nil {
			others = append(others, fmt.Sprintf("%s (%s)", m.Noun(), m.Key))
		}
	}
	if others == nil {
		return ""
	}
	return "Choose a metric that both have: " + strings.Join(others, ", ") + "."
}
