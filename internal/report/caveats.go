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
}

// Word is the caveat's kind as a reader sees it.
func (c Caveat) Word() string { return strings.ReplaceAll(c.Kind, "_", " ") }

// Kinds of caveat that other rules ask about.
const (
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

// judge holds a comparison's rules. Each returns its text, or "" if it does not apply.
type judge struct {
	*Comparison
	report *Report
}

func (r *Report) caveats(c *Comparison) []Caveat {
	j := judge{c, r}
	all := []Caveat{
		{kindFailures, j.eachSide(j.failures)},
		{kindFewRequests, j.eachSide(j.fewRequests)},
		{kindColdStart, j.ofMean(j.coldStart())},
		{"queueing", j.queueing()},
		{"slow_instance", j.eachSide(j.slowInstance)},
		{kindInconclusive, sentences(j.straddles(), j.ofMean(j.baselineRunsDiffer()))},
		{"faster", j.faster()},
		{kindThrottled, j.throttled()},
		{kindPeerWait, j.ofMean(j.eachSide(j.peerWait))},
		{kindUnrepresentative, j.ofMean(sentences(j.eachSide(j.dominantGap), j.differentWork()))},
		{kindUnexplained, j.ofMean(j.eachSide(j.unexplained))},
	}
	return slices.DeleteFunc(all, func(caveat Caveat) bool { return caveat.Text == "" })
}

// Has reports whether the comparison has a caveat of any of the kinds.
func (c *Comparison) Has(kinds ...string) bool {
	return slices.ContainsFunc(c.Caveats, func(caveat Caveat) bool { return slices.Contains(kinds, caveat.Kind) })
}

func sentences(texts ...string) string { return strings.Join(nonEmpty(texts...), " ") }

func (j judge) eachSide(rule func(*Group) string) string {
	return sentences(rule(j.Head), rule(j.Base))
}

// ofMean keeps a text that is about the mean latency or its causes, if that is what is compared.
func (j judge) ofMean(text string) string {
	if !j.metric.IsDefault() {
		return ""
	}
	return text
}

func (j judge) name(g *Group) string { return j.report.Short(g.Deployment) }

func (j judge) fewRequests(g *Group) string {
	if g.Completed >= minSuccesses {
		return ""
	}
	if g.Completed == 0 && !g.AllFailed() {
		return fmt.Sprintf("The summary of %s does not say how many requests it describes.", j.name(g))
	}
	return fmt.Sprintf("%s has %s; at least %d are needed to tell an effect from chance.", j.name(g), figure.Plural(g.Completed, "successful request"), minSuccesses)
}

func (j judge) failures(g *Group) string {
	if g.FailureRate < maxFailureRate {
		return ""
	}
	text := fmt.Sprintf("%s of %s requests to %s failed (%s)", figure.Count(g.Failed), figure.Count(g.Completed+g.Failed), j.name(g), figure.Percent(g.FailureRate))
	switch after := g.facts.FailedAfter; {
	case g.Summary == nil:
		return text + "."
	case after == nil || g.LatencyP95S == nil || *after <= *g.LatencyP95S || !j.metric.IsDefault():
		return text + ", and its latency describes only the survivors."
	case g == j.Head:
		return text + fmt.Sprintf(" after about %s, like timeouts, so the ratio is a lower bound.", figure.Seconds(*after))
	default:
		return text + fmt.Sprintf(" after about %s, like timeouts, so the ratio is an upper bound.", figure.Seconds(*after))
	}
}

func (j judge) slowInstance(g *Group) string {
	served := slices.DeleteFunc(slices.Clone(g.Instances), func(i Instance) bool { return i.Summary == nil })
	if len(served) < 2 {
		return ""
	}
	slices.SortStableFunc(served, func(a, b Instance) int { return cmp.Compare(a.Summary.Mean, b.Summary.Mean) })
	slowest, typical := served[len(served)-1], served[(len(served)-1)/2]
	ratio := stats.Divide(slowest.LatencyMeanS, typical.LatencyMeanS)
	low, _, hasInterval := stats.RatioInterval(typical.Summary.Moments, slowest.Summary.Moments)
	// With a request or so each, only the peers' agreement can show that it is not chance.
	fastest, next := served[0].Summary.Mean, served[len(served)-2].Summary.Mean
	standsOut := (len(served) > 2 || slowest.Summary.N > 1) && slowest.Summary.Mean-next > 3*(next-fastest)
	if ratio == nil || *ratio < slowInstance || (hasInterval && low <= 1) || (!hasInterval && !standsOut) {
		return ""
	}
	return fmt.Sprintf("Instance %s of %s is %s slower than its peers (%s against %s). Check its placement before blaming the host.",
		slowest.Instance, j.name(g), figure.Percent(*ratio-1), figure.Seconds(slowest.Summary.Mean), figure.Seconds(typical.Summary.Mean))
}

func (j judge) straddles() string {
	if j.RatioLow == nil || Classify(*j.RatioLow) == Classify(*j.RatioHigh) {
		return ""
	}
	return fmt.Sprintf("The interval, %s, runs from %s to %s. More requests would narrow it.",
		j.Interval(), Classify(*j.RatioLow).Word(), Classify(*j.RatioHigh).Word())
}

func (j judge) baselineRunsDiffer() string {
	runs := j.Base.facts.Runs
	if len(runs) < 2 || j.LatencyRatio == nil || runs[0].Latency.Mean <= 0 {
		return ""
	}
	effect, spread := math.Abs(*j.LatencyRatio-1), runs[1].Latency.Mean/runs[0].Latency.Mean-1
	if Classify(1+effect) == NotSignificant || spread < effect {
		return ""
	}
	return fmt.Sprintf("Two runs of the baseline differ by %s (%s and %s), which is as much as this effect.", figure.Percent(spread), runs[0].Path, runs[1].Path)
}

func (j judge) faster() string {
	if j.LatencyRatio == nil || *j.LatencyRatio > clearlyFaster || (j.RatioHigh != nil && *j.RatioHigh >= 1) {
		return ""
	}
	return fmt.Sprintf("%s takes %s less time than the baseline, %s. Check that both did the same work, and that the baseline ran undisturbed.",
		j.name(j.Head), figure.Percent(1-*j.LatencyRatio), j.name(j.Base))
}

func (j judge) unexplained(g *Group) string {
	logged, ok := g.loggedSeconds()
	if !ok || g.Summary == nil || logged >= minCoverage*g.Summary.Mean {
		return ""
	}
	return fmt.Sprintf("The logged stages of %s cover %s of its %s, which leaves %s unexplained.",
		j.name(g), figure.Seconds(logged), figure.Seconds(g.Summary.Mean), figure.Percent(1-logged/g.Summary.Mean))
}
