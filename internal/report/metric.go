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

// Metric is a figure that groups can be compared on.
type Metric struct {
	Key, Title string
	// Value is nil where the group lacks the figure.
	Value  func(*Group) *float64
	Format func(float64) string
	// HigherIsBetter says that its ratio divides the baseline by the candidate.
	HigherIsBetter bool
	// sample gives the values that the figure is the mean of. Other figures have no interval.
	sample func(*Group) stats.Moments
}

// Metrics are the choices for Options.Metric. The first is the default.
var Metrics = []Metric{
	{
		Key: "mean", Title: "Mean latency", Format: figure.Seconds,
		Value: func(g *Group) *float64 { return g.LatencyMeanS }, sample: func(g *Group) stats.Moments { return g.Summary.Moments },
	},
	{Key: "p95", Title: "p95 latency", Format: figure.Seconds, Value: func(g *Group) *float64 { return g.LatencyP95S }},
	{
		Key: "ttft", Title: "Time to first token", Format: figure.Seconds,
		Value: func(g *Group) *float64 { return g.TTFTMeanS }, sample: func(g *Group) stats.Moments { return g.facts.TTFT.Moments() },
	},
	{
		Key: "tpot", Title: "Time per output token", Format: figure.Seconds,
		Value: func(g *Group) *float64 { return g.TPOTMeanS }, sample: func(g *Group) stats.Moments { return g.facts.TPOT.Moments() },
	},
	{
		Key: "tokens_per_s", Title: "Output tokens a second", Format: tokenRate, HigherIsBetter: true,
		Value: func(g *Group) *float64 { return g.OutputTokensPerS },
	},
}

func tokenRate(x float64) string { return figure.Number(x) + " tok/s" }

// FindMetric gives the metric with a key, the default for "", and else nil.
func FindMetric(key string) *Metric {
	if at := slices.IndexFunc(Metrics, func(m Metric) bool { return m.Key == cmp.Or(key, Metrics[0].Key) }); at >= 0 {
		return &Metrics[at]
	}
	return nil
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
func (m *Metric) Show(g *Group) string { return figure.Or(m.Value(g), m.Format) }

// Ratio is above 1 where head is worse than base. low and high are its 95% interval. Any may be nil.
func (m *Metric) Ratio(base, head *Group) (ratio, low, high *float64) {
	if m.HigherIsBetter {
		base, head = head, base
	}
	if ratio = stats.Divide(m.Value(head), m.Value(base)); ratio != nil && m.sample != nil {
		if from, to, ok := stats.RatioInterval(m.sample(base), m.sample(head)); ok {
			return ratio, &from, &to
		}
	}
	return ratio, nil, nil
}

// Legend says how to read a grid of its ratios.
func (m *Metric) Legend() string {
	how := ", with its 95% interval"
	switch {
	case m.HigherIsBetter:
		how = ", as the added time for the same output: half the rate is +100%. A run's rate has no interval"
	case m.sample == nil:
		how = ". A percentile has no interval here"
	}
	return m.Title + " against the baseline" + how + ". Primary is 20% or more, secondary 10% or more."
}

// ComparedOn is the metric of this view.
func (r *Report) ComparedOn() *Metric { return FindMetric(r.Metric) }

func (r *Report) chooseMetric(key string) error {
	r.Metrics = []string{}
	var all []string
	for _, m := range Metrics {
		if all = append(all, m.Key); slices.ContainsFunc(r.Groups, func(g Group) bool { return m.Value(&g) != nil }) {
			r.Metrics = append(r.Metrics, m.Key)
		}
	}
	m := FindMetric(key)
	switch {
	case m == nil:
		return fault.InField("metric", "there is no metric %q; the metrics are %s", key, strings.Join(all, ", "))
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
	for _, m := range Metrics {
		if ratio, _, _ := m.Ratio(c.Base, c.Head); ratio != nil {
			others = append(others, fmt.Sprintf("%s (%s)", m.Noun(), m.Key))
		}
	}
	if others == nil {
		return ""
	}
	return "Choose a metric that both have: " + strings.Join(others, ", ") + "."
}
