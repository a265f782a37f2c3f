package report

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Class says how much a deployment's latency exceeds the baseline's.
type Class string

// The classes of a comparison.
const (
	Primary        Class = "cross_instance_primary"
	Secondary      Class = "cross_instance_secondary"
	NotSignificant Class = "not_significant"
	AllFailed      Class = "failed"
	Unknown        Class = "unknown"
)

// The latency ratios at which the classes begin.
const (
	SecondaryRatio = 1.10
	PrimaryRatio   = 1.20
)

// Classify rounds first, so that 3.3 s against 3 s is 10% and not a hair less.
func Classify(ratio float64) Class {
	switch rounded := math.Round(ratio*1e9) / 1e9; {
	case rounded >= PrimaryRatio:
		return Primary
	case rounded >= SecondaryRatio:
		return Secondary
	}
	return NotSignificant
}

// Word is the class as a reader sees it.
func (c Class) Word() string {
	switch c {
	case Primary:
		return "primary"
	case Secondary:
		return "secondary"
	case NotSignificant:
		return "not significant"
	default:
		return string(c)
	}
}

// Reaches reports whether any comparison is in the class Primary or Secondary, as given, or a worse one.
func (r *Report) Reaches(class Class) bool {
	return slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Classification == Primary || c.Classification == class })
}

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
			g.base, g.host.groups = base, append(g.host.groups, g)
			g.host.baselineSeconds += secondsAt(g, base)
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
		c.Classification, c.ContentionPct = Classify(*c.LatencyRatio), stats.Finite((*c.LatencyRatio-1)*100)
	}
	c.Causes, c.Stages, c.Kernels = []Cause{}, []StageDelta{}, []KernelDelta{}
	if c.metric.IsDefault() {
		c.Causes, c.Kernels = causes(base, head), kernelDeltas(base.profile, head.profile)
		c.Stages, c.StageNote = r.stageDeltas(base, head)
	}
	c.Caveats = r.caveats(&c)
	c.CauseNotes, c.Bottlenecks = r.causeNotes(&c), r.bottlenecks(&c)
	return c
}

// Added is how much longer a request takes than on the baseline. It is nil with any metric but the mean latency.
func (c *Comparison) Added() *float64 {
	if c.Base.Summary == nil || c.Head.Summary == nil || !c.metric.IsDefault() {
		return nil
	}
	return new(c.Head.Summary.Mean - c.Base.Summary.Mean)
}

// secondsAt is how long base would need for g's requests, or NaN. A baseline that
// shared its host between scenarios does not show that.
func secondsAt(g, base *Group) float64 {
	if g.AllFailed() {
		return 0
	}
	if g.ActiveQPS == nil || base.ActiveQPS == nil || base.Mixed() {
		return math.NaN()
	}
	return *g.ActiveS * *g.ActiveQPS / *base.ActiveQPS
}

func (r *Report) addHostThroughput() {
	for i, d := range r.Deployments {
		r.Deployments[i].ThroughputRatio = stats.Divide(&d.baselineSeconds, d.ActiveS)
	}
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
