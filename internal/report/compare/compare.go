// Package compare sets two reports side by side, to answer whether a change helped.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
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

	ratios := map[Key]report.Comparison{}
	for _, c := range base.Comparisons {
		ratios[Key{c.Deployment, c.Scenario}] = c
	}
	for _, c := range head.Comparisons {
		key := Key{c.Deployment, c.Scenario}
		if was, both := ratios[key]; both && was.Baseline == c.Baseline && cmp.Or(was.LatencyRatio, c.LatencyRatio) != nil {
			r.Ratios = append(r.Ratios, Ratio{key, c.Baseline, was.LatencyRatio, c.LatencyRatio, was.Classification, c.Classification})
		}
	}
	r.judge()
	return r
}

func newGroup(key Key, metric *report.Metric, c report.Comparison) Group {
	g := Group{
		Key: key, Outcome: Unclear, BaseMeanS: c.Base.LatencyMeanS, HeadMeanS: c.Head.LatencyMeanS,
		BaseValue: metric.Value(c.Base), HeadValue: metric.Value(c.Head), SummaryOnly: c.Base.SummaryOnly || c.Head.SummaryOnly,
		LatencyRatio: c.LatencyRatio, RatioLow: c.RatioLow, RatioHigh: c.RatioHigh, ThroughputRatio: c.ThroughputRatio,
		Caveats: c.Caveats, Causes: c.Causes, Stages: c.Stages, Kernels: c.Kernels, Comparison: c,
	}
	const moreFailures = 0.05
	switch {
	case c.Head.FailureRate >= c.Base.FailureRate+moreFailures:
		g.Outcome = Failing
	case c.LatencyRatio == nil:
		g.Outcome = Unknown
	case math.Abs(*c.LatencyRatio-1) < smallChange && (c.RatioLow == nil || *c.RatioHigh / *c.RatioLow < 1+10*smallChange):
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

func (r *Result) judge() {
	r.Details = []string{}
	ranked := r.Ranked()
	if len(ranked) == 0 {
		r.Verdict = "The two reports have no group in common."
		r.Details = append(r.Details, "Groups are matched by deployment and scenario. Where those come from paths, labels in stallwatch.json can make them agree.")
		return
	}
	r.Verdict = r.sentence(ranked[0])
	if at := slices.IndexFunc(ranked, func(g *Group) bool { return g.Outcome == Faster }); at > 0 {
		r.Details = append(r.Details, r.sentence(ranked[at]))
	}
	if len(ranked) > 1 {
		r.Details = append(r.Details, tally(ranked))
	}
	if others := ranked[len(ranked)-1].Comparison.OtherMetrics(); others != "" {
		r.Details = append(r.Details, others)
	}
	if alone := len(r.OnlyBase) + len(r.OnlyHead); alone > 0 {
		r.Details = append(r.Details, fmt.Sprintf("Only one side has %s.", figure.Plural(alone, "other group")))
	}
}

func tally(groups []*Group) string {
	counts := map[Outcome]int{}
	for _, g := range groups {
		counts[g.Outcome]++
	}
	var parts []string
	for _, outcome := range order {
		if counts[outcome] > 0 {
			parts = append(parts, figure.Count(counts[outcome])+" "+string(outcome))
		}
	}
	return fmt.Sprintf("Of %s: %s.", figure.Plural(len(groups), "group"), strings.Join(parts, ", "))
}

func (r *Result) sentence(g *Group) string {
	c := &g.Comparison
	if g.Outcome == Failing {
		return fmt.Sprintf("%s now fails %s of its requests, up from %s.", r.Name(g.Key), figure.Percent(c.Head.FailureRate), figure.Percent(c.Base.FailureRate))
	}
	metric := r.Metric()
	switch {
	case c.Head.AllFailed():
		return fmt.Sprintf("Every request to %s fails in the head.", r.Name(g.Key))
	case c.Base.AllFailed():
		return fmt.Sprintf("Every request to %s failed in the base, and %s do now.", r.Name(g.Key), figure.Percent(c.Head.FailureRate))
	case g.LatencyRatio == nil:
		return fmt.Sprintf("%s cannot be compared: it has no %s on one side, or on both.", r.Name(g.Key), metric.Noun())
	}
	base, head := r.Values(g)
	move, in := fmt.Sprintf("from %s to %s", base, head), ""
	if !metric.IsDefault() {
		in = " in " + metric.Noun()
	}
	switch {
	case g.Outcome == Unchanged:
		return fmt.Sprintf("No group's %s changed by as much as 1%%.", metric.Noun())
	case g.Outcome != Unclear:
		return fmt.Sprintf("%s got %s %s%s, %s (%s).", r.Name(g.Key), figure.Percent(math.Abs(*g.LatencyRatio-1)), g.Outcome, in, move, c.Interval())
	case g.RatioLow == nil:
		return fmt.Sprintf("%s went %s (%s in %s), with no interval to tell that from chance.", r.Name(g.Key), move, figure.Change(*g.LatencyRatio), metric.Cost())
	default:
		return fmt.Sprintf("No change%s is certain. The largest is %s, %s: %s (%s).", in, r.Name(g.Key), move, figure.Change(*g.LatencyRatio), c.Interval())
	}
}
