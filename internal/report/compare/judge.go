package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
)

// Limits are shares: how much worse a group may get, and how many of its requests may begin to fail.
type Limits struct{ Worse, Failed float64 }

// Judge decides over the same two reports compared on one metric or more.
func Judge(results []*Result, limits Limits) gate.Result {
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
				found.TooSlow = append(found.TooSlow, r.sentence(g))
			}
			why := r.Head.WhyUnjudged(&g.Comparison)
			if reason := r.Name(g.Key) + " cannot be judged. " + why; why != "" && !slices.Contains(found.Unjudged, reason) {
				found.Unjudged = append(found.Unjudged, reason)
			}
		}
	}
	if len(first.Groups) == 0 {
		found.Unjudged = append(found.Unjudged, "Nothing was compared.")
	}
	for _, key := range first.OnlyBase {
		found.Unjudged = append(found.Unjudged, "The head lacks "+first.Base.Short(key.Deployment)+" on "+first.Base.Title(key.Scenario)+".")
	}
	found.Unjudged = append(found.Unjudged, first.Base.DamageReasons("The base's")...)
	found.Unjudged = append(found.Unjudged, first.Head.DamageReasons("The head's")...)
	found.Unjudged = append(found.Unjudged, first.Head.SilentFolderReasons()...)
	return found.Decide(fmt.Sprintf("more than %s%% worse in %s", report.Edge(math.Round(limits.Worse*1e8)/1e6), strings.Join(metrics, " or ")))
}

// isWorseBy rounds first, so that 3.3 s against 3 s is 10% and not a hair more.
func (g *Group) isWorseBy(share float64) bool {
	if g.LatencyRatio == nil || (g.RatioLow != nil && *g.RatioLow <= 1) {
		return false
	}
	return math.Round((*g.LatencyRatio-1-share)*1e9) > 0
}
