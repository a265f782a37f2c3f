package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
)

// limits are shares: how much worse a group may get, and how many of its requests may begin to fail.
type limits struct{ Worse, Failed float64 }

// judge decides over the same two reports compared on one metric or more.
func judge(results []*Result, limits limits) gate.Result {
	var found gate.Findings
	first := results[0]
	for _, g := range first.Ranked() {
		base, head := g.Comparison.Base, g.Comparison.Head
		if g.Outcome == Failing || (base.FailureRate <= limits.Failed && head.FailureRate > limits.Failed) {
			found.TooSlow = append(found.TooSlow, fmt.Sprintf("%s fails %s of %s in the head, and %s in the base.",
				first.Name(g.Key), figure.Count(head.Failed), figure.Plural(head.Completed+head.Failed, "request"), figure.Count(base.Failed)))
		}
	}
	var metrics []string
	for _, r := range results {
		metrics = append(metrics, r.Metric().Cost())
		for _, g := range r.Ranked() {
			if g.isWorseBy(limits.Worse) {
				found.TooSlow = append(found.TooSlow, r.changeSentence(g))
			}
			found.Doubts = append(found.Doubts, r.doubts(g, limits, r == first)...)
			why := cmp.Or(r.Head.WhyUnjudged(&g.Comparison), g.hiddenByBase(limits))
			if reason := r.Name(g.Key) + " cannot be judged. " + why; why != "" && !slices.Contains(found.Unjudged, reason) {
				found.Unjudged = append(found.Unjudged, reason)
			}
		}
	}
	if len(first.Groups) == 0 {
		found.Unjudged = append(found.Unjudged, "Nothing was compared.")
	}
	for _, key := range first.OnlyBase {
		found.Unjudged = append(found.Unjudged, "The head lacks "+nameIn(first.Base, key)+".")
	}
	found.Unjudged = append(found.Unjudged, first.Base.DamageReasons("The base's")...)
	found.Unjudged = append(found.Unjudged, first.Head.DamageReasons("The head's")...)
	found.Unjudged = append(found.Unjudged, first.Head.SilentFolderReasons()...)
	return found.Decide(fmt.Sprintf("a threshold of %s%% in %s", report.Edge(math.Round(limits.Worse*1e8)/1e6), strings.Join(metrics, " or ")))
}

// isWorseBy rounds first, so that 3.3 s against 3 s is 10% and not a hair more.
func (g *Group) isWorseBy(share float64) bool {
	if g.LatencyRatio == nil || (g.RatioLow != nil && *g.RatioLow <= 1) {
		return false
	}
	return math.Round((*g.LatencyRatio-1-share)*1e9) > 0
}

// hiddenByBase says so if the base was a bad run of its history, and the head is too slow against the usual level.
func (g *Group) hiddenByBase(limits limits) string {
	if g.Comparison.AgainstUsual == nil || *g.Comparison.AgainstUsual <= 1+limits.Worse {
		return ""
	}
	return g.Comparison.UnusualBase() + " Choose another base."
}

// doubts are what may be a regression in a group that passes.
func (r *Result) doubts(g *Group, limits limits, isFirstMetric bool) []string {
	var doubts []string
	base, head := g.Comparison.Base, g.Comparison.Head
	if g.LatencyRatio != nil && *g.LatencyRatio > 1+limits.Worse && g.Outcome == Unclear {
		doubts = append(doubts, fmt.Sprintf("%s measured %s in %s, but its interval (%s) includes no change. More runs or requests would settle it.",
			r.Name(g.Key), figure.Change(*g.LatencyRatio), r.Metric().Cost(), g.Comparison.Interval()))
	} else if worst, runs := g.Comparison.WorstRun(); worst > 1+limits.Worse {
		doubts = append(doubts, fmt.Sprintf("%s pools %d runs in the head, and the worst of them is %s in %s. Check that none is left over from before the change.",
			r.Name(g.Key), runs, figure.Change(worst), r.Metric().Cost()))
	}
	if !isFirstMetric {
		return doubts // the rest is the same for every metric
	}
	if g.failsSomewhatMore() && head.FailureRate > limits.Failed {
		doubts = append(doubts, r.sentence(g, FewBeganToFail))
	}
	if sent, before := head.Completed+head.Failed, base.Completed+base.Failed; 2*sent*max(1, len(base.Runs)) < before*max(1, len(head.Runs)) {
		doubts = append(doubts, fmt.Sprintf("%s has %s in the head, against %s in the base. Check that its run was not cut short.",
			r.Name(g.Key), figure.Plural(sent, "request"), figure.Count(before)))
	}
	return doubts
}
