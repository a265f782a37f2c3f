package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// Caveat is a reason to doubt a verdict.
type Caveat struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Title stands for the kind where that word would mislead.
	Title string `json:"title,omitempty"`
}

// Word is the caveat's kind as a reader sees it.
func (c Caveat) Word() string { return cmp.Or(c.Title, strings.ReplaceAll(c.Kind, "_", " ")) }

// Kinds of caveat that other rules ask about.
const (
	kindDifferentWork    = "different_work"
	kindDifferentLoad    = "different_load"
	kindNotConcurrent    = "not_concurrent"
	kindWorseTail        = "worse_tail"
	kindFewRequests      = "few_requests"
	kindInconclusive     = "inconclusive"
	kindFailures         = "failures"
	kindColdStart        = "cold_start"
	kindThrottled        = "throttled"
	kindPeerWait         = "peer_wait"
	kindUnrepresentative = "unrepresentative_trace"
	kindUnexplained      = "unexplained"
)

// The thresholds of the caveats. docs/figures.md lists them for users.
const (
	minSuccesses   = 3
	maxFailureRate = 0.05
	slowInstance   = 1.2
	clearlyFaster  = 0.95
	minCoverage    = 0.5
)

// caveatRules has a method for each caveat of a comparison. It returns the caveat's text, or "" if it does not apply.
type caveatRules struct {
	*Comparison
	report *Report
}

// caveats is the one list of them.
func (r *Report) caveats(c *Comparison) []Caveat {
	rules := caveatRules{c, r}
	all := []struct{ kind, text string }{
		{kindDifferentWork, rules.unlikeWork()},
		{kindDifferentLoad, rules.unlikeLoad()},
		{kindNotConcurrent, rules.eachSide(rules.notConcurrent)},
		{kindWorseTail, rules.onlyForMean(rules.worseTail())},
		{kindFailures, sentences(rules.eachSide(rules.failures), c.uncountedFailures)},
		{kindFewRequests, rules.eachSide(rules.fewRequests)},
		{kindColdStart, rules.onlyForMean(rules.coldStart())},
		{"queueing", rules.queueing()},
		{"slow_instance", rules.eachSide(rules.slowInstance)},
		{kindInconclusive, sentences(rules.intervalSpansClasses(), rules.onlyForMean(rules.baselineRunsDiffer()))},
		{"faster", rules.faster()},
		{kindThrottled, rules.throttled()},
		{kindHostSaturated, rules.eachSide(rules.hostSaturated)},
		{kindPeerWait, rules.onlyForMean(rules.eachSide(rules.peerWait))},
		{kindUnrepresentative, rules.onlyForMean(sentences(rules.eachSide(rules.unrepresentative), rules.differentWork()))},
		{kindUnexplained, rules.onlyForMean(rules.eachSide(rules.unexplained))},
	}
	found := []Caveat{}
	for _, caveat := range all {
		if caveat.text == "" {
			continue
		}
		title := ""
		if caveat.kind == kindInconclusive && rules.isSurelySlower() && rules.baselineRunsDiffer() == "" {
			title = "class in doubt"
		}
		found = append(found, Caveat{Kind: caveat.kind, Text: caveat.text, Title: title})
	}
	return found
}

// isSurelySlower reports whether the whole interval is a slowdown.
func (c *Comparison) isSurelySlower() bool { return c.RatioLow != nil && *c.RatioLow > 1 }

// caveatText is "" if the comparison has no caveat of the kind.
func (c *Comparison) caveatText(kind string) string {
	for _, caveat := range c.Caveats {
		if caveat.Kind == kind {
			return caveat.Text
		}
	}
	return ""
}

// Has reports whether the comparison has a caveat of any of the kinds.
func (c *Comparison) Has(kinds ...string) bool {
	return slices.ContainsFunc(c.Caveats, func(caveat Caveat) bool { return slices.Contains(kinds, caveat.Kind) })
}

func sentences(texts ...string) string { return strings.Join(nonEmpty(texts...), " ") }

func (rules caveatRules) eachSide(rule func(*Group) string) string {
	return sentences(rule(rules.Head), rule(rules.Base))
}

// onlyForMean keeps a text that is about the mean latency or its causes, if that is what is compared.
func (rules caveatRules) onlyForMean(text string) string {
	if !rules.metric.IsDefault() {
		return ""
	}
	return text
}

func (rules caveatRules) name(g *Group) string { return rules.report.Short(g.Deployment) }

func (rules caveatRules) fewRequests(g *Group) string {
	if g.Completed >= minSuccesses {
		return ""
	}
	if g.Completed == 0 && !g.AllFailed() {
		return fmt.Sprintf("The summary of %s does not say how many requests it describes.", rules.name(g))
	}
	return fmt.Sprintf("%s has %s; at least %d are needed to tell an effect from chance.", rules.name(g), figure.Plural(g.Completed, "successful request"), minSuccesses)
}

func (rules caveatRules) failures(g *Group) string {
	if g.FailureRate < maxFailureRate {
		return ""
	}
	text := fmt.Sprintf("%s of %s requests to %s failed (%s)", figure.Count(g.Failed), figure.Count(g.Completed+g.Failed), rules.name(g), figure.Percent(g.FailureRate))
	switch after := g.facts.FailedAfter; {
	case g.Summary == nil:
		return text + "."
	case after == nil || g.LatencyP95S == nil || *after <= *g.LatencyP95S || !rules.metric.IsDefault():
		return text + ", and its latency describes only the survivors."
	case g == rules.Head:
		return text + fmt.Sprintf(" after about %s, like timeouts, so the ratio is a lower bound.", figure.Seconds(*after))
	default:
		return text + fmt.Sprintf(" after about %s, like timeouts, so the ratio is an upper bound.", figure.Seconds(*after))
	}
}

func (rules caveatRules) slowInstance(g *Group) string {
	served := slices.DeleteFunc(slices.Clone(g.Instances), func(i Instance) bool { return i.Summary == nil })
	if len(served) < 2 {
		return ""
	}
	slices.SortStableFunc(served, func(a, b Instance) int { return cmp.Compare(a.Summary.Mean, b.Summary.Mean) })
	slowest := served[len(served)-1]
	typical := served[(len(served)-1)/2]
	ratio := stats.Divide(slowest.LatencyMeanS, typical.LatencyMeanS)
	low, _, hasInterval := stats.RatioInterval(typical.Summary.Moments, slowest.Summary.Moments)
	// With too few requests for an interval, it must be much further from its peers than they are from one another.
	fastest := served[0].Summary.Mean
	next := served[len(served)-2].Summary.Mean
	standsOut := (len(served) > 2 || slowest.Summary.N > 1) && slowest.Summary.Mean-next > 3*(next-fastest)
	if hasInterval {
		standsOut = low > 1
	}
	if ratio == nil || *ratio < slowInstance || !standsOut {
		return ""
	}
	return fmt.Sprintf("Instance %s of %s is %s slower than its peers (%s against %s). Check its placement before blaming the host.",
		slowest.Instance, rules.name(g), figure.Percent(*ratio-1), figure.Seconds(slowest.Summary.Mean), figure.Seconds(typical.Summary.Mean))
}

func (rules caveatRules) intervalSpansClasses() string {
	if rules.RatioLow == nil || Classify(*rules.RatioLow) == Classify(*rules.RatioHigh) {
		return ""
	}
	low, high := Classify(*rules.RatioLow).Word(), Classify(*rules.RatioHigh).Word()
	more := "requests"
	if len(rules.Base.repeats) > 1 && len(rules.Head.repeats) > 1 {
		more = "runs"
	}
	if rules.isSurelySlower() {
		return fmt.Sprintf("The slowdown is certain (%s); only its class is in doubt, between %s and %s. More %s would settle it.", rules.Interval(), low, high, more)
	}
	return fmt.Sprintf("The interval, %s, runs from %s to %s. More %s would narrow it.", rules.Interval(), low, high, more)
}

func (rules caveatRules) baselineRunsDiffer() string {
	runs := rules.Base.facts.Runs
	if len(runs) < 2 || rules.LatencyRatio == nil || runs[0].Latency.Mean <= 0 {
		return ""
	}
	effect := math.Abs(*rules.LatencyRatio - 1)
	spread := runs[1].Latency.Mean/runs[0].Latency.Mean - 1
	if Classify(1+effect) == NotSignificant || spread < effect {
		return ""
	}
	return fmt.Sprintf("Two runs of the baseline differ by %s (%s and %s), which is as much as this effect.", figure.Percent(spread), runs[0].Path, runs[1].Path)
}

func (rules caveatRules) faster() string {
	if rules.WorkDifferences() != "" {
		return "" // that is the reason, and has its own caveat
	}
	if rules.LatencyRatio == nil || *rules.LatencyRatio > clearlyFaster || (rules.RatioHigh != nil && *rules.RatioHigh >= 1) {
		return ""
	}
	yet := ""
	if throughput := rules.ThroughputRatio; throughput != nil && *throughput < clearlyFaster && !rules.ThroughputIsShare {
		yet = ", yet has only " + figure.Times(*throughput) + " its throughput"
	}
	return fmt.Sprintf("%s takes %s less time than the baseline, %s%s. Check that both did the same work, and that the baseline ran undisturbed.",
		rules.name(rules.Head), figure.Percent(1-*rules.LatencyRatio), rules.name(rules.Base), yet)
}

func (rules caveatRules) unexplained(g *Group) string {
	logged, ok := g.loggedSeconds()
	if !ok || g.Summary == nil || logged >= minCoverage*g.Summary.Mean {
		return ""
	}
	return fmt.Sprintf("The logged stages of %s cover %s of its %s, which leaves %s unexplained.",
		rules.name(g), figure.Seconds(logged), figure.Seconds(g.Summary.Mean), figure.Percent(1-logged/g.Summary.Mean))
}
