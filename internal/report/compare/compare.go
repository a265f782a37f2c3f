// Package compare sets two reports side by side, to answer whether a change helped.
package compare

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
	"stallwatch/internal/report/pairing"
)

// smallChange is a difference in latency that no one would act on, however sure it is.
const smallChange = 0.01

// Result is the JSON object that users' scripts read.
type Result struct {
	Verdict string   `json:"verdict"`
	Details []string `json:"details"`
	// MetricKey is what is compared, and Metrics what both reports have.
	MetricKey  string              `json:"metric"`
	Metrics    []string            `json:"metrics"`
	Groups     []Group             `json:"groups"`
	Ratios     []Ratio             `json:"ratios"`
	OnlyBase   []Key               `json:"only_base"`
	OnlyHead   []Key               `json:"only_head"`
	TraceDiffs []*report.TraceDiff `json:"trace_diffs"`
	// Gate is null unless one was asked for. Others are the comparisons on any further metrics.
	Gate   *gate.Result `json:"gate"`
	Others []*Result    `json:"other_metrics,omitempty"`

	Base *report.Report `json:"-"`
	Head *report.Report `json:"-"`
	// Scenario is the one that is compared, or "" for all.
	Scenario string `json:"-"`

	noise Noise
	// news are the worst first. There is always one.
	news []newsItem
}

// Noise is what a history knows of the base's groups.
type Noise = map[facts.Owner]report.RunNoise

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

// order is that in which they are counted.
var order = []Outcome{Failing, Slower, Faster, Unclear, Unchanged, Unknown}

// Group is a group that both reports have. Its ratio is that of the metric, and above 1 where the head is worse.
type Group struct {
	// Key is that of the head. The base may number the same load differently.
	Key
	BaseScenario string            `json:"base_scenario"`
	Load         report.StatedLoad `json:"load"`
	Outcome      Outcome           `json:"outcome"`
	BaseMeanS    *float64          `json:"base_latency_mean_s"`
	HeadMeanS    *float64          `json:"head_latency_mean_s"`
	BaseValue    *float64          `json:"base_value"`
	HeadValue    *float64          `json:"head_value"`
	// SummaryOnly says that a side has only a benchmark tool's summary.
	SummaryOnly  bool     `json:"summary_only"`
	LatencyRatio *float64 `json:"latency_ratio"`
	RatioLow     *float64 `json:"ratio_low"`
	RatioHigh    *float64 `json:"ratio_high"`
	// RunNoisePct is the noise between runs that the interval allows for, where a history gave it.
	RunNoisePct     *float64             `json:"run_noise_pct"`
	ThroughputRatio *float64             `json:"throughput_ratio"`
	Caveats         []report.Caveat      `json:"caveats"`
	Notes           []string             `json:"notes"`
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

// New compares two reports that were computed with the same metric. A scenario of the head narrows it to that one.
func New(base, head *report.Report, scenario string, noise Noise) *Result {
	r := &Result{Groups: []Group{}, Ratios: []Ratio{}, OnlyBase: []Key{}, OnlyHead: []Key{}, Base: base, Head: head, Scenario: scenario, noise: noise}
	r.MetricKey = head.Metric
	r.Metrics = slices.DeleteFunc(slices.Clone(head.Metrics), func(key string) bool { return !slices.Contains(base.Metrics, key) })
	r.pairGroups()
	r.addRatios()
	r.addVerdict()
	r.addTraceDiffs()
	return r
}

// nameKey is a deployment and a scenario without its number.
type nameKey struct{ deployment, name string }

func byName(r *report.Report) map[nameKey][]*report.Group {
	groups := map[nameKey][]*report.Group{}
	for i, g := range r.Groups {
		key := nameKey{g.Deployment, g.Name}
		groups[key] = append(groups[key], &r.Groups[i])
	}
	return groups
}

// counterparts gives the base's group for each of the head's that has one.
func counterparts(base, head *report.Report) map[*report.Group]*report.Group {
	found := map[*report.Group]*report.Group{}
	pair := func(before, after []*report.Group) {
		for _, p := range pairing.Match(report.Candidates(before), report.Candidates(after)) {
			found[after[p.Head]] = before[p.Base]
		}
	}
	earlier, later := byName(base), byName(head)
	// Two lone files, such as before.json and after.json, are named for their side and not for their work.
	areLoneFiles := base.FileCount == 1 && head.FileCount == 1 && len(earlier) == 1 && len(later) == 1
	for key, after := range later {
		if first := base.Groups; areLoneFiles && first[0].Deployment == label.Default && key.deployment == label.Default {
			key.name = first[0].Name
		}
		pair(earlier[key], after)
	}
	return found
}

func (r *Result) pairGroups() {
	found := counterparts(r.Base, r.Head)
	isPaired := map[*report.Group]bool{}
	for i := range r.Head.Groups {
		after := &r.Head.Groups[i]
		key := Key{after.Deployment, after.Scenario}
		before := found[after]
		isPaired[before] = true
		switch {
		case !r.covers(after.Scenario):
		case before == nil:
			r.OnlyHead = append(r.OnlyHead, key)
		default:
			noise := r.noise[facts.Owner{Deployment: before.Deployment, Scenario: before.Scenario}]
			r.Groups = append(r.Groups, newGroup(key, r.Metric(), report.Between(r.Base, before, r.Head, after, noise)))
		}
	}
	for i, g := range r.Base.Groups {
		if !isPaired[&r.Base.Groups[i]] && r.covers(g.Scenario) {
			r.OnlyBase = append(r.OnlyBase, Key{g.Deployment, g.Scenario})
		}
	}
}

func (r *Result) covers(scenario string) bool { return r.Scenario == "" || scenario == r.Scenario }

func (r *Result) addRatios() {
	earlier := map[Key]report.Comparison{}
	for _, c := range r.Base.Comparisons {
		earlier[Key{c.Deployment, c.Scenario}] = c
	}
	baseScenario := map[Key]string{}
	for _, g := range r.Groups {
		baseScenario[g.Key] = g.BaseScenario
	}
	for _, c := range r.Head.Comparisons {
		key := Key{c.Deployment, c.Scenario}
		was, both := earlier[Key{c.Deployment, baseScenario[key]}]
		if both && was.Baseline == c.Baseline && cmp.Or(was.LatencyRatio, c.LatencyRatio) != nil {
			r.Ratios = append(r.Ratios, Ratio{
				Key: key, Baseline: c.Baseline, BaseRatio: was.LatencyRatio, HeadRatio: c.LatencyRatio, BaseClass: was.Classification, HeadClass: c.Classification,
			})
		}
	}
}

func newGroup(key Key, metric *report.Metric, c report.Comparison) Group {
	g := Group{
		Key: key, BaseScenario: c.Base.Scenario, Load: c.Load, Notes: c.Notes, Outcome: Unclear, BaseMeanS: c.Base.LatencyMeanS, HeadMeanS: c.Head.LatencyMeanS,
		BaseValue: metric.Value(c.Base), HeadValue: metric.Value(c.Head), SummaryOnly: c.Base.SummaryOnly || c.Head.SummaryOnly,
		LatencyRatio: c.LatencyRatio, RatioLow: c.RatioLow, RatioHigh: c.RatioHigh, RunNoisePct: c.RunNoisePct, ThroughputRatio: c.ThroughputRatio,
		Caveats: c.Caveats, Causes: c.Causes, Stages: c.Stages, Kernels: c.Kernels, Comparison: c,
	}
	const narrowInterval = 1 + 10*smallChange // its upper end over its lower
	switch {
	case failsMore(c.Head, c.Base):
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

// failsMore reports whether a group's failures are five points or more above another's.
// It rounds first, so that 15% is five points above 10% and not a hair less.
func failsMore(g, other *report.Group) bool {
	const fivePoints = 0.05
	return math.Round((g.FailureRate-other.FailureRate-fivePoints)*1e9) >= 0
}

// Ranked returns the groups in the order in which a reviewer needs them: what got worse first.
func (r *Result) Ranked() []*Group {
	ranked := make([]*Group, len(r.Groups))
	for i := range ranked {
		ranked[i] = &r.Groups[i]
	}
	slices.SortStableFunc(ranked, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.kind(), b.kind()), cmp.Compare(b.size(), a.size()))
	})
	return ranked
}

// Name is a group in a sentence.
func (r *Result) Name(key Key) string {
	return nameIn(r.Head, key)
}

func nameIn(r *report.Report, key Key) string {
	if key.Deployment == label.Default && len(r.Deployments) == 1 && key.Scenario != label.Default {
		return r.Title(key.Scenario)
	}
	return r.Short(key.Deployment) + " on " + r.Title(key.Scenario)
}
