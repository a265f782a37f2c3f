package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// addVerdict sums up the group that changed for the worst.
func (r *Result) addVerdict() {
	r.Details = []string{}
	ranked := r.Ranked()
	if len(ranked) == 0 {
		r.Verdict = "The two reports have no group in common."
		r.Details = append(r.Details, "Groups are matched by deployment, scenario and load. Where those come from paths, labels in stallwatch.json can make them agree.")
		return
	}
	r.Verdict = r.sentence(ranked[0])
	if at := slices.IndexFunc(ranked, func(g *Group) bool { return g.Outcome == Faster }); at > 0 {
		r.Details = append(r.Details, r.sentence(ranked[at]))
	}
	if len(ranked) > 1 {
		r.Details = append(r.Details, tally(ranked))
	}
	if others := ranked[len(ranked)-1].Comparison.OtherMetrics(); others != "" {
		r.Details = append(r.Details, others)
	}
	r.Details = append(r.Details, ranked[0].Notes...)
	if alone := len(r.OnlyBase) + len(r.OnlyHead); alone > 0 {
		r.Details = append(r.Details, fmt.Sprintf("Only one side has %s.", figure.Plural(alone, "other group")))
	}
}

func tally(groups []*Group) string {
	counts := map[Outcome]int{}
	for _, g := range groups {
		counts[g.Outcome]++
	}
	var parts []string
	for _, outcome := range order {
		if counts[outcome] > 0 {
			parts = append(parts, figure.Count(counts[outcome])+" "+string(outcome))
		}
	}
	return fmt.Sprintf("Of %s: %s.", figure.Plural(len(groups), "group"), strings.Join(parts, ", "))
}

func (r *Result) sentence(g *Group) string {
	c := &g.Comparison
	if g.Outcome == Failing {
		return fmt.Sprintf("%s now fails %s of its requests, up from %s.", r.Name(g.Key), figure.Percent(c.Head.FailureRate), figure.Percent(c.Base.FailureRate))
	}
	metric := r.Metric()
	switch {
	case c.Head.AllFailed():
		return fmt.Sprintf("Every request to %s fails in the head.", r.Name(g.Key))
	case c.Base.AllFailed():
		return fmt.Sprintf("Every request to %s failed in the base, and %s do now.", r.Name(g.Key), figure.Percent(c.Head.FailureRate))
	case c.HasUnlikeWork():
		return fmt.Sprintf("%s did different work in the head, so its times cannot be compared: %s.", r.Name(g.Key), c.WorkDifferences())
	case g.LatencyRatio == nil:
		return fmt.Sprintf("%s cannot be compared: it has no %s on one side, or on both.", r.Name(g.Key), metric.Noun())
	}
	base, head := r.Values(g)
	move := fmt.Sprintf("from %s to %s", base, head)
	in := ""
	if !metric.IsDefault() {
		in = " in " + metric.Noun()
	}
	switch {
	case g.Outcome == Unchanged:
		return fmt.Sprintf("No group's %s changed by as much as 1%%.", metric.Noun())
	case g.Outcome != Unclear:
		return fmt.Sprintf("%s got %s %s%s, %s (%s).", r.Name(g.Key), figure.Percent(math.Abs(*g.LatencyRatio-1)), g.Outcome, in, move, c.Interval())
	case g.RatioLow == nil:
		return fmt.Sprintf("%s went %s (%s in %s), with no interval to tell that from chance.", r.Name(g.Key), move, figure.Change(*g.LatencyRatio), metric.Cost())
	default:
		return fmt.Sprintf("No change%s is certain. The largest is %s, %s: %s (%s).", in, r.Name(g.Key), move, figure.Change(*g.LatencyRatio), c.Interval())
	}
}
