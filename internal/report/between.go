package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// RunNoise is how much a figure differs from run to run with nothing changed, as a history tells it.
type RunNoise struct {
	// Deviation is that of the figure's logarithm. Freedom is its degrees of freedom, and 0 where it is unknown.
	Deviation float64
	Freedom   int
	// Source names the history in a sentence.
	Source string
	// Usual is the figure's level in that history, if the base is a run that lies far from it.
	Usual *float64
}

// Between compares a group with the same group of an earlier report, on the later report's metric.
func Between(earlier *Report, before *Group, later *Report, after *Group, noise RunNoise) Comparison {
	base, head := *before, *after
	head.base = &base
	head.isAgainstEarlier = true
	base.Deployment = "the base"
	head.Deployment = "the head"
	both := &Report{Stages: earlier.Stages, Metric: later.Metric}
	if len(both.Stages) == 0 {
		both.Stages = later.Stages
	}
	c := both.compare(&base, &head)
	c.Notes = nonEmpty(both.spreadNote(&c))
	if c.LatencyRatio != nil && !c.hasRepeats() {
		c.allowFor(noise)
	}
	if c.LatencyRatio != nil && noise.Usual != nil {
		c.usual = *noise.Usual
		c.AgainstUsual = stats.Divide(c.metric.Value(&head), noise.Usual)
		if c.metric.HigherIsBetter {
			c.AgainstUsual = stats.Divide(noise.Usual, c.metric.Value(&head))
		}
		c.Notes = append(c.Notes, nonEmpty(c.UnusualBase())...)
	}
	c.Baseline = before.Deployment
	c.Deployment = after.Deployment

	// Getting faster is the aim here, and the classes of contention do not apply.
	c.Caveats = slices.DeleteFunc(c.Caveats, func(caveat Caveat) bool { return caveat.Kind == "faster" || caveat.Kind == kindInconclusive })
	if !c.metric.IsDefault() {
		return c
	}
	// The kernels that got faster are those that slow down with the sides swapped.
	for _, k := range kernelDeltas(head.profile, base.profile) {
		faster := KernelDelta{Name: k.Name, BaselineCalls: k.Calls, Calls: k.BaselineCalls, BaselineUS: k.MeanUS, MeanUS: k.BaselineUS, AddedUS: -k.AddedUS}
		c.Kernels = append(c.Kernels, faster)
	}
	slices.SortStableFunc(c.Kernels, func(a, b KernelDelta) int { return cmp.Compare(math.Abs(b.AddedUS), math.Abs(a.AddedUS)) })
	c.Kernels = c.Kernels[:min(len(c.Kernels), listedKernels)]
	slices.SortStableFunc(c.Stages, func(a, b StageDelta) int { return cmp.Compare(math.Abs(b.AddedS), math.Abs(a.AddedS)) })
	return c
}

func (c *Comparison) hasRepeats() bool { return len(c.Base.repeats) > 1 && len(c.Head.repeats) > 1 }

// allowFor widens the interval of single runs to the noise between runs, or says how to learn that noise.
// That noise holds the spread between requests already, so the two are not added.
func (c *Comparison) allowFor(noise RunNoise) {
	if noise.Freedom == 0 {
		c.Notes = append(c.Notes, "So this comparison cannot tell a change from noise between runs. "+
			"To find out, put three runs of each side in folders run1 to run3, or upload the base's benchmark five times or more with one tag.")
		return
	}
	low, high := stats.RunInterval(*c.LatencyRatio, noise.Deviation, noise.Freedom)
	if c.RatioLow != nil {
		low = min(low, *c.RatioLow)
		high = max(high, *c.RatioHigh)
	}
	if stats.Finite(high) != nil {
		c.RatioLow, c.RatioHigh = &low, &high
	}
	c.RunNoisePct = new(100 * noise.Deviation)
	c.Notes = []string{fmt.Sprintf("The interval allows for the noise between runs, which is %s in the history of %s.", figure.Percent(noise.Deviation), noise.Source)}
}

// Why says where the change in mean latency lies, as far as the causes, the stages and the operators tell. It may be "".
func (c *Comparison) Why() string {
	added := c.Added()
	if added == nil || *added == 0 {
		return ""
	}
	var found []string
	// A part counts if it moved the same way as the whole, by a fair share of it.
	const fairShare = 0.25
	if len(c.Causes) > 1 && !c.Has(kindUnrepresentative) {
		top := slices.MaxFunc(c.Causes, func(a, b Cause) int { return cmp.Compare(a.AddedS / *added, b.AddedS / *added) })
		found = append(found, fmt.Sprintf("Of the %s a request, about %s is %s.", figure.Added(*added), figure.Added(top.AddedS), causeWords[top.Cause].phrase))
	}
	if at := slices.IndexFunc(c.Stages, func(s StageDelta) bool { return s.AddedS / *added >= fairShare }); at >= 0 {
		found = append(found, fmt.Sprintf("The stage that moved most is %s, by %s.", c.Stages[at].Stage, figure.Added(c.Stages[at].AddedS)))
	}
	return sentences(append(found, c.OperatorSentence())...)
}

// UnusualBase says how the head stands against the usual level, where the base is far from that. It may be "".
func (c *Comparison) UnusualBase() string {
	if c.AgainstUsual == nil {
		return ""
	}
	return fmt.Sprintf("The base is an unusual run: its %s is %s, against a usual %s. Against that, the head is %s.",
		c.metric.Noun(), c.metric.Show(c.Base), c.metric.Unit.Format(c.usual), figure.Change(*c.AgainstUsual))
}

// WorstRun is the highest ratio of one of the head's repeats to the base's own worst. It is 0 unless the head has several.
func (c *Comparison) WorstRun() (ratio float64, runs int) {
	worstOf := func(g *Group) (worst float64) {
		for i := range g.repeats {
			if ratio, _, _ := c.metric.Ratio(c.Base, &g.repeats[i]); ratio != nil {
				worst = max(worst, *ratio)
			}
		}
		return worst
	}
	if len(c.Head.repeats) < 2 {
		return 0, 1
	}
	return worstOf(c.Head) / max(1, worstOf(c.Base)), len(c.Head.repeats)
}
