package report

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Comparison is a deployment against the baseline, on one scenario. Its ratio is that of the report's metric.
type Comparison struct {
	Scenario        string   `json:"scenario"`
	Baseline        string   `json:"baseline"`
	Deployment      string   `json:"deployment"`
	LatencyRatio    *float64 `json:"latency_ratio"`
	ContentionPct   *float64 `json:"contention_pct"`
	Classification  Class    `json:"classification"`
	RatioLow        *float64 `json:"ratio_low"`
	RatioHigh       *float64 `json:"ratio_high"`
	ThroughputRatio *float64 `json:"throughput_ratio"`
	// ThroughputIsShare says that a side served other scenarios at the same time.
	ThroughputIsShare bool     `json:"throughput_is_share"`
	Caveats           []Caveat `json:"caveats"`
	Causes            []Cause  `json:"causes"`
	// CauseNotes say where the evidence for the causes is thin.
	CauseNotes  []string      `json:"cause_notes"`
	Bottlenecks []Bottleneck  `json:"bottlenecks"`
	Kernels     []KernelDelta `json:"kernels"`
	Stages      []StageDelta  `json:"stages"`
	// StageNote says why Stages is empty, or how it misleads.
	StageNote Label `json:"stage_note"`

	Base   *Group `json:"-"`
	Head   *Group `json:"-"`
	metric *Metric
}

func (r *Report) addComparisons() {
	byScenario := map[string][]*Group{}
	for i, g := range r.Groups {
		byScenario[g.Scenario] = append(byScenario[g.Scenario], &r.Groups[i])
	}
	r.Comparisons = []Comparison{}
	for _, scenario := range r.Scenarios {
		base := baseline(byScenario[scenario], r.Options.Baseline)
		base.IsBaseline = true
		for _, g := range byScenario[scenario] {
			g.base = base
			g.host.groups = append(g.host.groups, g)
			g.host.baselineSeconds += secondsAtBaseline(g, base)
		}
	}
	for _, scenario := range r.Scenarios {
		for _, g := range byScenario[scenario] {
			if !g.IsBaseline {
				r.Comparisons = append(r.Comparisons, r.compare(g.base, g))
			}
		}
	}
}

// baseline picks the chosen deployment, else P1, else the least loaded. Groups are in order of name.
func baseline(groups []*Group, chosen string) *Group {
	preference := func(g *Group) int {
		switch {
		case g.Deployment == chosen:
			return 0
		case label.PNumber(g.Deployment) == "P1":
			return 1
		}
		return 2
	}
	load := func(g *Group) float64 {
		if g.Concurrency == nil {
			return math.Inf(1)
		}
		return math.Round(*g.Concurrency)
	}
	return slices.MinFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(preference(a), preference(b)), cmp.Compare(load(a), load(b)))
	})
}

func (r *Report) compare(base, head *Group) Comparison {
	c := Comparison{
		Scenario: base.Scenario, Baseline: base.Deployment, Deployment: head.Deployment, Base: base, Head: head, metric: r.ComparedOn(),
		ThroughputRatio: stats.Divide(head.ActiveQPS, base.ActiveQPS), ThroughputIsShare: base.Mixed() || head.Mixed(),
	}
	c.LatencyRatio, c.RatioLow, c.RatioHigh = c.metric.Ratio(base, head)
	switch {
	case base.AllFailed() || head.AllFailed():
		c.Classification = AllFailed
	case c.LatencyRatio == nil:
		c.Classification = Unknown
	default:
		c.Classification = Classify(*c.LatencyRatio)
		c.ContentionPct = stats.Finite((*c.LatencyRatio - 1) * 100)
	}
	c.Causes = []Cause{}
	c.Stages = []StageDelta{}
	c.Kernels = []KernelDelta{}
	if c.metric.IsDefault() {
		c.Causes = causes(base, head)
		c.Kernels = kernelDeltas(base.profile, head.profile)
		c.Stages, c.StageNote = r.stageDeltas(base, head)
	}
	c.Caveats = r.caveats(&c)
	c.CauseNotes = r.causeNotes(&c)
	c.Bottlenecks = r.bottlenecks(&c)
	return c
}

// Added is how much longer a request takes than on the baseline. It is nil with any metric but the mean latency.
func (c *Comparison) Added() *float64 {
	if c.Base.Summary == nil || c.Head.Summary == nil || !c.metric.IsDefault() {
		return nil
	}
	return new(c.Head.Summary.Mean - c.Base.Summary.Mean)
}

// Interval is the ratio's interval as signed percentages, or "" if there is none.
func (c *Comparison) Interval() string {
	if c.RatioLow == nil {
		return ""
	}
	return figure.Change(*c.RatioLow) + " to " + figure.Change(*c.RatioHigh)
}

// Throughput is the throughput ratio, marked where it is one scenario's share of a host.
func (c *Comparison) Throughput() string {
	if c.ThroughputRatio != nil && c.ThroughputIsShare {
		return figure.Times(*c.ThroughputRatio) + " (share)"
	}
	return figure.Or(c.ThroughputRatio, figure.Times)
}
