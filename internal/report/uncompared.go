package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// verdictWithoutComparisons says what a bundle holds, where no two groups can be compared.
func (r *Report) verdictWithoutComparisons() Verdict {
	details := slices.Concat(r.soleFigures(), []string{r.failureTotal(), r.whoFailed()})
	if len(r.Groups) == 1 {
		details = append(details, r.clientQueue(&r.Groups[0]))
	}
	if len(r.Deployments) == 1 && len(r.Groups) > 1 {
		details = append(details, "If its files are of several deployments, put those of each in a folder of its own, such as P1 and P3, or label them.")
	}
	v := Verdict{Text: r.nothingCompared(), Details: list(nonEmpty(details...)), Classification: Unknown, Caveats: []Caveat{}}
	r.addTraceFindings(&v)
	v.Caveats = append(v.Caveats, r.saturatedHosts()...)
	return v
}

func (r *Report) otherContents() string {
	samples := 0
	for _, t := range r.Telemetry {
		samples += t.Samples
	}
	for _, t := range r.HostTelemetry {
		samples += t.Samples
	}
	some := func(n int, noun, after string) string {
		if n == 0 {
			return ""
		}
		return figure.Plural(n, noun) + after
	}
	return strings.Join(nonEmpty(some(r.StageRecords, "stage timing", ""), some(samples, "sample", " of telemetry"), some(len(r.Traces), "trace", " in which no GPU time was found")), " and ")
}

func (r *Report) nothingCompared() string {
	switch {
	case len(r.Groups) == 0 && len(r.Manifests) > 0 && r.allTraces() == nil:
		return r.ShownManifest().Sentence(len(r.Manifests) > 1)
	case len(r.Groups) == 0:
		return cmp.Or(r.unreadTraces(), "There are no requests to compare, only "+r.otherContents()+"."+r.stepSentence())
	case len(r.Groups) > 1:
		if len(r.Deployments) == 1 && len(r.Curves) > 0 {
			return r.sweepSentence(r.Curves[0])
		}
		if len(r.Deployments) == 1 && r.Completed > 0 {
			return fmt.Sprintf("%s completed %s in %s, with no other deployment to compare.", r.Deployments[0].Short, figure.Plural(r.Completed, "request"), figure.Plural(len(r.Groups), "scenario"))
		}
		return r.whyNoPairs()
	}
	g := r.Groups[0]
	if g.AllFailed() {
		return fmt.Sprintf("Every request to %s on %s failed.", r.Short(g.Deployment), g.Title)
	}
	requests := figure.Plural(g.Completed, "request")
	mean := ""
	if g.Completed == 0 {
		requests = "its requests"
	}
	if g.LatencyMeanS != nil {
		mean = " in " + figure.Seconds(*g.LatencyMeanS) + " on average"
	}
	return fmt.Sprintf("%s completed %s on %s%s, with no other deployment to compare.", r.Short(g.Deployment), requests, g.Title, mean)
}

// soleFigures are the token figures of a report's only group.
func (r *Report) soleFigures() (sentences []string) {
	if len(r.Groups) != 1 || r.Groups[0].AllFailed() {
		return nil
	}
	g := &r.Groups[0]
	if g.LatencyMeanS == nil {
		sentences = append(sentences, "Its file gives no latency of whole requests.")
	}
	for _, m := range MetricsFor(Compared | InTokenTable) {
		isPercentile := m.sample == nil && !m.HigherIsBetter
		if m.Value(g) != nil && !isPercentile {
			sentences = append(sentences, m.Title+": "+m.Show(g)+".")
		}
	}
	return sentences
}

// sweepSentence gives the two ends of a curve.
func (r *Report) sweepSentence(c Curve) string {
	at := func(point CurvePoint) string {
		return fmt.Sprintf("%s requests/s in %s at %s", figure.Or(point.QPS, figure.Number), figure.Or(point.Group.LatencyMeanS, figure.Seconds), point.Group.facts.Demand)
	}
	return fmt.Sprintf("Over %d loads, %s goes from %s to %s. There is no other deployment to compare; give a bound to see its capacity.",
		len(c.Points), r.Short(c.Deployment), at(c.Points[0]), at(c.Points[len(c.Points)-1]))
}

// whyNoPairs says what keeps the first two deployments apart, and what to change.
func (r *Report) whyNoPairs() string {
	var all []*Group
	for i := range r.Groups {
		all = append(all, &r.Groups[i])
	}
	for _, named := range splitGroups(all, func(g *Group) string { return g.Name }) {
		if sides := splitGroups(named, func(g *Group) string { return g.Deployment }); len(sides) > 1 {
			load := func(g *Group) string { return cmp.Or(g.facts.Demand.String(), "a load that is not stated") }
			return fmt.Sprintf("Nothing is compared, since no two deployments ran %s at the same load: %s. Run them at one load, or label it.", named[0].Name, r.whatEachRan(sides, "load", load))
		}
	}
	sides := splitGroups(all, func(g *Group) string { return g.Deployment })
	if len(sides) == 1 {
		return fmt.Sprintf("Every request to %s failed.", r.Short(all[0].Deployment))
	}
	return fmt.Sprintf("No two deployments ran the same scenario, so nothing is compared: %s. If that is the same work, give the files one name, or label them.",
		r.whatEachRan(sides, "scenario", func(g *Group) string { return g.Name }))
}

func (r *Report) whatEachRan(sides []side, noun string, what func(*Group) string) string {
	var clauses []string
	for _, s := range sides[:2] {
		var ran []string
		for _, g := range s {
			ran = append(ran, what(g))
		}
		clauses = append(clauses, r.Short(s[0].Deployment)+" has "+fewOf(slices.Compact(ran), noun))
	}
	return strings.Join(clauses, ", and ")
}

// stepSentence starts with a space, and tells of the first trace that marks its steps. It is "" if none does.
func (r *Report) stepSentence() string {
	for _, t := range r.Traces {
		if t.Steps != nil {
			return fmt.Sprintf(" In %s, a step takes %s.", t.Path, figure.Seconds(t.Steps.MeanS))
		}
	}
	return ""
}
