// Package compare sets two reports side by side, to answer whether a change helped.
package compare

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/report"
)

// smallChange is a difference in latency that no one would act on, however sure it is.
const smallChange = 0.01

// Result is the JSON object that users' scripts read.
type Result struct {
	Verdict string   `json:"verdict"`
	Details []string `json:"details"`
	// MetricKey is what is compared, and Metrics what both reports have.
	MetricKey string   `json:"metric"`
	Metrics   []string `json:"metrics"`
	Groups    []Group  `json:"groups"`
	Ratios    []Ratio  `json:"ratios"`
	OnlyBase  []Key    `json:"only_base"`
	OnlyHead  []Key    `json:"only_head"`

	Base *report.Report `json:"-"`
	Head *report.Report `json:"-"`
}

// Key names a group.
type Key struct {
	Deployment string `json:"deployment"`
	Scenario   string `json:"scenario"`
}

// Outcome is how a group changed.
type Outcome string

// The outcomes. Unclear is a change without an interval, or with one that includes none. Unknown has no ratio.
const (
	Faster    Outcome = "faster"
	Slower    Outcome = "slower"
	Unchanged Outcome = "unchanged"
	Unclear   Outcome = "unclear"
	Failing   Outcome = "failing"
	Unknown   Outcome = "unknown"
)

// order is that in which a reviewer needs them.
var order = []Outcome{Failing, Slower, Faster, Unclear, Unchanged, Unknown}

// Group is a group that both reports have. Its ratio is that of the metric, and above 1 where the head is worse.
type Group struct {
	Key
	Outcome   Outcome  `json:"outcome"`
	BaseMeanS *float64 `json:"base_latency_mean_s"`
	HeadMeanS *float64 `json:"head_latency_mean_s"`
	BaseValue *float64 `json:"base_value"`
	HeadValue *float64 `json:"head_value"`
	// SummaryOnly says that a side has only a benchmark tool's summary.
	SummaryOnly     bool                 `json:"summary_only"`
	LatencyRatio    *float64             `json:"latency_ratio"`
	RatioLow        *float64             `json:"ratio_low"`
	RatioHigh       *float64             `json:"ratio_high"`
	ThroughputRatio *float64             `json:"throughput_ratio"`
	Caveats         []report.Caveat      `json:"caveats"`
	Causes          []report.Cause       `json:"causes"`
	Stages          []report.StageDelta  `json:"stages"`
	Kernels         []report.KernelDelta `json:"kernels"`

	Comparison report.Comparison `json:"-"`
}

// Ratio is how a contention ratio moved, against the same baseline.
type Ratio struct {
	Key
	Baseline  string       `json:"baseline"`
	BaseRatio *float64     `json:"base_ratio"`
	HeadRatio *float64     `json:"head_ratio"`
	BaseClass report.Class `json:"base_classification"`
	HeadClass report.Class `json:"head_classification"`
}

// Metric is what is compared.
func (r *Result) Metric() *report.Metric { return r.Head.ComparedOn() }

// Values are a group's two figures for people.
func (r *Result) Values(g *Group) (base, head string) {
	return r.Metric().Show(g.Comparison.Base), r.Metric().Show(g.Comparison.Head)
}

// New compares two reports that were computed with the same metric.
func New(base, head *report.Report) *Result {
	r := &Result{Groups: []Group{}, Ratios: []Ratio{}, OnlyBase: []Key{}, OnlyHead: []Key{}, Base: base, Head: head}
	r.MetricKey = head.Metric
	r.Metrics = slices.DeleteFunc(slices.Clone(head.Metrics), func(key string) bool { return !slices.Contains(base.Metrics, key) })
	earlier := map[Key]*report.Group{}
	for i, g := range base.Groups {
		earlier[Key{g.Deployment, g.Scenario}] = &base.Groups[i]
	}
	for i, g := range head.Groups {
		key := Key{g.Deployment, g.Scenario}
		if earlier[key] == nil {
			r.OnlyHead = append(r.OnlyHead, key)
			continue
		}
		r.Groups = append(r.Groups, newGroup(key, r.Metric(), report.Between(base, earlier[key], head, &head.Groups[i])))
		delete(earlier, key)
	}
	for _, g := range base.Groups {
		if key := (Key{g.Deployment, g.Scenario}); earlier[key] != nil {
			r.OnlyBase = append(r.OnlyBase, key)
		}
	}
	r.addRatios()
	r.addVerdict()
	return r
}

func (r *Result) addRatios() {
	ratios := map[Key]report.Comparison{}
	for _, c := range r.Base.Comparisons {
		ratios[Key{c.Deployment, c.Scenario}] = c
	}
	for _, c := range r.Head.Comparisons {
		key := Key{c.Deployment, c.Scenario}
		if was, both := ratios[key]; both && was.Baseline == c.Baseline && cmp.Or(was.LatencyRatio, c.LatencyRatio) != nil {
			r.Ratios = append(r.Ratios, Ratio{
				Key: key, Baseline: c.Baseline, BaseRatio: was.LatencyRatio, HeadRatio: c.LatencyRatio, BaseClass: was.Classification, HeadClass: c.Classification,
			})
		}
	}
}

func newGroup(key Key, metric *report.Metric, c report.Comparison) Group {
	g := Group{
		Key: key, Outcome: Unclear, BaseMeanS: c.Base.LatencyMeanS, HeadMeanS: c.Head.LatencyMeanS,
		BaseValue: metric.Value(c.Base), HeadValue: metric.Value(c.Head), SummaryOnly: c.Base.SummaryOnly || c.Head.SummaryOnly,
		LatencyRatio: c.LatencyRatio, RatioLow: c.RatioLow, RatioHigh: c.RatioHigh, ThroughputRatio: c.ThroughputRatio,
		Caveats: c.Caveats, Causes: c.Causes, Stages: c.Stages, Kernels: c.Kernels, Comparison: c,
	}
	const moreFailures = 0.05
	const narrowInterval = 1 + 10*smallChange // its upper end over its lower
	switch {
	case c.Head.FailureRate >= c.Base.FailureRate+moreFailures:
		g.Outcome = Failing
	case c.LatencyRatio == nil:
		g.Outcome = Unknown
	case math.Abs(*c.LatencyRatio-1) < smallChange && (c.RatioLow == nil || *c.RatioHigh / *c.RatioLow < narrowInterval):
		g.Outcome = Unchanged
	case c.RatioLow != nil && *c.RatioLow > 1:
		g.Outcome = Slower
	case c.RatioLow != nil && *c.RatioHigh < 1:
		g.Outcome = Faster
	}
	return g
}

// Ranked returns the groups in the order in which a reviewer needs them: what got worse first.
func (r *Result) Ranked() []*Group {
	ranked := make([]*Group, len(r.Groups))
	for i := range ranked {
		ranked[i] = &r.Groups[i]
	}
	size := func(g *Group) float64 { return math.Abs(*cmp.Or(g.LatencyRatio, new(1.0)) - 1) }
	slices.SortStableFunc(ranked, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Outcome), slices.Index(order, b.Outcome)), cmp.Compare(size(b), size(a)))
	})
	return ranked
}

// Name is a group in a sentence.
func (r *Result) Name(key Key) string { return r.Head.Short(key.Deployment) + " on " + key.Scenario }
