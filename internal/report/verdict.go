package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/figure"
)

// Verdict is the report's answer: a sentence about its worst comparison.
type Verdict struct {
	Text string `json:"text"`
	// Details are further sentences: where the time went, what the host gained, what else stands out.
	Details []string `json:"details"`
	// The rest are those of the comparison in Text, if there is one.
	Classification Class    `json:"classification"`
	Deployment     Label    `json:"deployment"`
	Scenario       Label    `json:"scenario"`
	Caveats        []Caveat `json:"caveats"`
}

// doubtful reports whether a slowdown could hide behind a ratio under 10%.
func (c *Comparison) doubtful() bool {
	return c.Has(kindFailures, kindFewRequests, kindColdStart, kindInconclusive, kindDifferentLoad, kindNotConcurrent)
}

// severity is higher for a comparison that a reader needs to hear of sooner.
func (c *Comparison) severity() int {
	switch {
	case c.Classification == AllFailed:
		return 6
	case c.Has(kindDifferentWork):
		return 5
	case c.Classification == Primary, c.Classification == Secondary:
		return 4
	case c.Classification == Unknown:
		return 0
	case c.Has(kindFailures, kindWorseTail):
		return 3
	case c.doubtful():
		return 2
	}
	return 1
}

// Ranked returns the comparisons, worst first.
func (r *Report) Ranked() []*Comparison {
	ranked := make([]*Comparison, len(r.Comparisons))
	for i := range ranked {
		ranked[i] = &r.Comparisons[i]
	}
	ratio := func(c *Comparison) float64 { return *cmp.Or(c.LatencyRatio, new(0.0)) }
	slices.SortStableFunc(ranked, func(a, b *Comparison) int {
		return cmp.Or(cmp.Compare(b.severity(), a.severity()), cmp.Compare(ratio(b), ratio(a)))
	})
	return ranked
}

func (r *Report) verdict() Verdict {
	ranked := r.Ranked()
	var v Verdict
	var worst *Comparison
	if len(ranked) == 0 {
		v = r.verdictWithoutComparisons()
	} else {
		worst = ranked[0]
		v = r.verdictOn(ranked)
	}
	// A bound asks about capacity, so that comes first, unless the figures cannot be compared at all.
	if len(r.Bounds) > 0 && len(r.everyWork) > 0 {
		headline, details := r.capacityVerdict(worst)
		switch {
		case worst == nil:
			v.Text = headline
			v.Details = nonEmpty(append(details, r.failureTotal(), r.whoFailed())...)
		case worst.Has(kindDifferentWork):
			v.Details = slices.Concat([]string{headline}, details, v.Details)
		default:
			v.Details = slices.Concat(details, []string{v.Text}, v.Details)
			v.Text = headline
		}
	}
	v.Text = sentences(v.Text, r.unread())
	if text, looksLikeChange := r.doubtfulPooling(); looksLikeChange {
		v.Text = sentences(text, v.Text)
	} else if text != "" {
		v.Details = append(v.Details, text)
	}
	return v
}

func (r *Report) verdictOn(ranked []*Comparison) Verdict {
	worst := ranked[0]
	v := Verdict{Text: r.headline(worst), Classification: worst.Classification, Deployment: Label(worst.Deployment), Scenario: Label(worst.Scenario), Caveats: worst.Caveats}
	var next string
	if at := slices.IndexFunc(ranked, (*Comparison).slower); at > 0 {
		next = r.Difference(ranked[at]) + "."
	}
	v.Details = nonEmpty(next, r.attribution(worst), worst.operatorsBehindSlowdown(), worst.OtherMetrics(), r.hostGain(worst), r.slowerCount(ranked), r.uncompared(ranked),
		r.withoutCounterpart(), r.replacedBaseline(ranked), r.clientQueue(worst.Head), r.failureTotal(), r.whoFailed(), r.spreadNote(worst))
	return v
}

// withoutCounterpart mentions the groups that no comparison covers.
func (r *Report) withoutCounterpart() string {
	var alone []string
	for _, g := range r.Groups {
		if !g.IsCompared {
			alone = append(alone, r.Where(&g))
		}
	}
	if alone == nil {
		return ""
	}
	return "Not compared, for lack of a counterpart: " + fewOf(alone, "group") + "."
}

// clientQueue mentions a wait in the client that is long beside the latency.
func (r *Report) clientQueue(g *Group) string {
	const worthSaying = 0.1
	if g.ClientQueueMeanS == nil || g.LatencyMeanS == nil || *g.ClientQueueMeanS < *g.LatencyMeanS*worthSaying {
		return ""
	}
	return fmt.Sprintf("Before it was sent to %s, a request waited %s more in the client's own queue.", r.Short(g.Deployment), figure.Seconds(*g.ClientQueueMeanS))
}

func (r *Report) whoFailed() string {
	var failing []string
	for _, d := range r.Deployments {
		if d.Failed > 0 {
			failing = append(failing, fmt.Sprintf("%s (%s)", d.Short, figure.Count(d.Failed)))
		}
	}
	if failing == nil || len(r.Deployments) == 1 {
		return ""
	}
	return "The failures were on " + fewOf(failing, "deployment") + "."
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (c *Comparison) slower() bool {
	return c.Classification == Primary || c.Classification == Secondary
}

func (r *Report) headline(c *Comparison) string {
	failing := c.Head
	if c.Base.FailureRate > c.Head.FailureRate {
		failing = c.Base
	}
	switch {
	case c.Classification == AllFailed:
		return fmt.Sprintf("Every request to %s on %s failed.", r.Short(failing.Deployment), c.Head.Title)
	case c.Has(kindDifferentWork):
		return fmt.Sprintf("%s and %s did different work on %s, so their times cannot be compared: %s.", r.Short(c.Deployment), r.Short(c.Baseline), c.Head.Title, c.WorkDifferences())
	case c.Classification == Unknown:
		return fmt.Sprintf("%s cannot be compared with %s on %s: %s.", r.Short(c.Deployment), r.Short(c.Baseline), c.Head.Title, c.whyUnknown)
	case c.slower() && c.Has(kindDifferentLoad):
		return fmt.Sprintf("%s, but at %s against %s.", r.Difference(c), c.Head.facts.Demand, c.Base.facts.Demand)
	case c.slower():
		return r.Difference(c) + c.mainCause() + c.onFullHost() + "."
	case c.uncountedFailures != "":
		return r.Difference(c) + ", but one side completed far fewer requests, and the rest may have failed."
	case c.Has(kindWorseTail):
		tail := c.worstTail()
		return fmt.Sprintf("%s on average, but its %s is %s, up from %s.", r.Difference(c), tail.Noun(), tail.Show(c.Head), tail.Show(c.Base))
	case c.Has(kindFailures):
		return fmt.Sprintf("%s of the requests to %s on %s failed, so latency alone cannot show contention.", figure.Percent(failing.FailureRate), r.Short(failing.Deployment), c.Head.Title)
	case c.Has(kindDifferentLoad):
		return fmt.Sprintf("%s, but at %s against %s, so that shows little.", r.Difference(c), c.Head.facts.Demand, c.Base.facts.Demand)
	case c.Has(kindNotConcurrent):
		return r.Difference(c) + ", but the instances did not run together, so contention was not measured."
	case c.doubtful():
		return "No slowdown of 10% was measured, but one cannot be ruled out: " + r.Difference(c) + "."
	}
	return "No slowdown reaches 10%: at worst, " + r.Difference(c) + "."
}

func (r *Report) whyUnknown(c *Comparison) string {
	base := c.metric.Value(c.Base)
	head := c.metric.Value(c.Head)
	switch {
	case base == nil && head == nil:
		return "their files give no " + c.metric.Noun()
	case base == nil:
		return fmt.Sprintf("the files of %s give no %s", r.Short(c.Baseline), c.metric.Noun())
	case head == nil:
		return fmt.Sprintf("the files of %s give no %s", r.Short(c.Deployment), c.metric.Noun())
	}
	return "the baseline has no latency to divide by"
}

// Difference is a comparison that has a ratio, as a clause.
func (r *Report) Difference(c *Comparison) string {
	size := func(ratio *float64) string { return figure.Percent(math.Abs(*ratio - 1)) }
	way := func(ratio *float64) string {
		if *ratio < 1 {
			return "faster"
		}
		return "slower"
	}
	text := fmt.Sprintf("%s is %s %s than %s on %s", r.Short(c.Deployment), size(c.LatencyRatio), way(c.LatencyRatio), r.Short(c.Baseline), c.Head.Title)
	if c.metric.HigherIsBetter {
		more := "more"
		if *c.LatencyRatio < 1 {
			more = "less"
		}
		text = fmt.Sprintf("%s takes %s %s time than %s for as many output tokens on %s", r.Short(c.Deployment), size(c.LatencyRatio), more, r.Short(c.Baseline), c.Head.Title)
	} else if !c.metric.IsDefault() {
		text += " in " + c.metric.Noun()
	}
	switch low, high := c.RatioLow, c.RatioHigh; {
	case low == nil:
		return text
	case *low >= 1:
		return fmt.Sprintf("%s (%s to %s)", text, size(low), size(high))
	case *high < 1:
		return fmt.Sprintf("%s (%s to %s)", text, size(high), size(low))
	default:
		return fmt.Sprintf("%s (%s faster to %s slower)", text, size(low), size(high))
	}
}

// attribution says where the added time went. No stage is blamed on thin evidence.
func (r *Report) attribution(c *Comparison) string {
	if !c.slower() || c.Has(kindDifferentWork) {
		return ""
	}
	if !c.metric.IsDefault() {
		return fmt.Sprintf("%s: %s, against %s.", c.metric.Title, c.metric.Show(c.Head), c.metric.Show(c.Base))
	}
	added := *c.Added()
	text := fmt.Sprintf("A request takes %s, up from %s.", figure.Seconds(c.Head.Summary.Mean), figure.Seconds(c.Base.Summary.Mean))
	const stageWorthNaming = 0.2
	if len(c.Stages) > 0 && c.StageNote == "" && !c.Has(kindUnexplained) && c.Stages[0].AddedS >= stageWorthNaming*added {
		text += fmt.Sprintf(" %s grew most, by %s.", c.Stages[0].Stage, figure.Seconds(c.Stages[0].AddedS))
	}
	return text
}

func (c *Comparison) operatorsBehindSlowdown() string {
	if !c.slower() || c.Has(kindDifferentWork, kindUnrepresentative) {
		return ""
	}
	return c.OperatorSentence()
}

func (r *Report) hostGain(c *Comparison) string {
	host := c.Head.host
	isSweep := slices.ContainsFunc(host.groups, func(g *Group) bool { return g.Title != g.Name })
	if host.ThroughputRatio == nil || !c.slower() || c.Has(kindDifferentWork) || isSweep {
		return ""
	}
	with := ""
	if host.Instances != nil {
		with = fmt.Sprintf(" with %s working", figure.Plural(*host.Instances, "instance"))
	}
	return fmt.Sprintf("The %s host%s has %s the baseline's throughput.", host.Short, with, figure.Times(*host.ThroughputRatio))
}

func (r *Report) slowerCount(ranked []*Comparison) string {
	slower := len(slices.DeleteFunc(slices.Clone(ranked), func(c *Comparison) bool { return !c.slower() }))
	if len(ranked) < 2 || slower == 0 {
		return ""
	}
	return fmt.Sprintf("The slowdown is 10%% or more in %s of %s comparisons.", figure.Count(slower), figure.Count(len(ranked)))
}

// uncompared mentions the comparisons that have no ratio, which the verdict does not cover.
func (r *Report) uncompared(ranked []*Comparison) string {
	at := slices.IndexFunc(ranked, func(c *Comparison) bool { return c.Classification == Unknown })
	if at < 1 {
		return ""
	}
	c := ranked[at]
	return sentences(fmt.Sprintf("There is no ratio for %s, such as %s on %s: %s.", figure.Plural(len(ranked)-at, "comparison"), r.Short(c.Deployment), c.Head.Title, c.whyUnknown), c.OtherMetrics())
}

func (r *Report) failureTotal() string {
	if r.Failed == 0 {
		return ""
	}
	return fmt.Sprintf("In the whole bundle, %s of %s failed.", figure.Count(r.Failed), figure.Plural(r.RequestsRecorded, "request"))
}
