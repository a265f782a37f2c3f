package report

import (
	"cmp"
	"fmt"

	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Comparison is a deployment against the baseline, on one scenario. Its ratio is that of the report's metric.
type Comparison struct {
	Scenario   string `json:"scenario"`
	Baseline   string `json:"baseline"`
	Deployment string `json:"deployment"`
	// Load is that of the deployment.
	Load            StatedLoad `json:"load"`
	LatencyRatio    *float64   `json:"latency_ratio"`
	ContentionPct   *float64   `json:"contention_pct"`
	Classification  Class      `json:"classification"`
	RatioLow        *float64   `json:"ratio_low"`
	RatioHigh       *float64   `json:"ratio_high"`
	ThroughputRatio *float64   `json:"throughput_ratio"`
	// ThroughputIsShare says that a side served other scenarios at the same time.
	ThroughputIsShare bool     `json:"throughput_is_share"`
	Caveats           []Caveat `json:"caveats"`
	// Notes are what a reader should know, though it is no reason for doubt.
	Notes  []string `json:"notes"`
	Causes []Cause  `json:"causes"`
	// CauseNotes say where the evidence for the causes is thin.
	CauseNotes  []string      `json:"cause_notes"`
	Bottlenecks []Bottleneck  `json:"bottlenecks"`
	Kernels     []KernelDelta `json:"kernels"`
	Stages      []StageDelta  `json:"stages"`
	// StageNote says why Stages is empty, or how it misleads.
	StageNote Label `json:"stage_note"`

	// RunNoisePct is set where two reports are compared, and a history gave the noise between their runs.
	RunNoisePct *float64 `json:"-"`
	// AgainstUsual is the ratio to that history's level, where the base lies far from it.
	AgainstUsual *float64 `json:"-"`
	usual        float64

	Base *Group `json:"-"`
	Head *Group `json:"-"`
	// TraceDiff is nil unless both sides have traces. The JSON has it in trace_diffs.
	TraceDiff *TraceDiff `json:"-"`
	metric    *Metric
	// These are "" unless they keep a gate from passing.
	whyUnknown, uncountedFailures string
}

func (r *Report) compare(base, head *Group) Comparison {
	c := Comparison{
		Scenario: head.Scenario, Load: head.StatedLoad, Baseline: base.Deployment, Deployment: head.Deployment, Base: base, Head: head, metric: r.ComparedOn(),
		ThroughputRatio: throughputRatio(base, head), ThroughputIsShare: base.Mixed() || head.Mixed(),
	}
	c.LatencyRatio, c.RatioLow, c.RatioHigh = c.metric.Ratio(base, head)
	switch {
	case base.AllFailed() || head.AllFailed():
		c.Classification = AllFailed
	case c.LatencyRatio == nil:
		c.Classification = Unknown
		c.whyUnknown = r.whyUnknown(&c)
	default:
		c.Classification = Classify(*c.LatencyRatio)
		c.ContentionPct = stats.Finite((*c.LatencyRatio - 1) * 100)
	}
	c.TraceDiff = r.diffTraces(base.Deployment, head.Deployment, base.profile, head.profile)
	c.Causes = []Cause{}
	c.Stages = []StageDelta{}
	c.Kernels = []KernelDelta{}
	if c.metric.IsDefault() {
		c.Causes = causes(base, head)
		c.Kernels = kernelDeltas(base.profile, head.profile)
		c.Stages, c.StageNote = r.stageDeltas(base, head)
	}
	c.uncountedFailures = caveatRules{&c, r}.farFewerCompleted()
	c.Caveats = r.caveats(&c)
	c.Notes = nonEmpty(r.spreadNote(&c), r.baselineNote(&c))
	c.CauseNotes = r.causeNotes(&c)
	c.Bottlenecks = r.bottlenecks(&c)
	return c
}

// throughputRatio takes both figures from the requests' times, or else both from the tools' own durations.
func throughputRatio(base, head *Group) *float64 {
	return cmp.Or(stats.Divide(head.ActiveQPS, base.ActiveQPS), stats.Divide(head.MachineQPS, base.MachineQPS))
}

// spreadNote says what the interval takes into account.
func (r *Report) spreadNote(c *Comparison) string {
	base, head := len(c.Base.repeats), len(c.Head.repeats)
	switch {
	case c.LatencyRatio == nil:
		return ""
	case base > 1 && head > 1 && c.RatioLow == nil:
		return ""
	case base > 1 && head > 1:
		return fmt.Sprintf("The interval is from the spread between runs: %d of %s and %d of %s.", head, r.Short(c.Head.Deployment), base, r.Short(c.Base.Deployment))
	case base > 1:
		return fmt.Sprintf("With one run of %s, the spread between its runs is unknown.", r.Short(c.Head.Deployment))
	case head > 1:
		return fmt.Sprintf("With one run of %s, the spread between its runs is unknown.", r.Short(c.Base.Deployment))
	}
	return "With one run a side, the spread between runs is unknown."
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
