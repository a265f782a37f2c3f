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
	details := slices.Concat(r.soleFigures(), r.traceRemarks(), []string{r.failureTotal()})
	return Verdict{Text: r.nothingCompared(), Details: list(nonEmpty(details...)), Classification: Unknown, Caveats: []Caveat{}}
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
		return r.Manifests[0].Sentence(len(r.Manifests) > 1)
	case len(r.Groups) == 0:
		return cmp.Or(r.gpuTimeSentence(), "There are no requests to compare, only "+r.otherContents()+".")
	case len(r.Groups) > 1:
		if len(r.Deployments) == 1 && r.Completed > 0 {
			return fmt.Sprintf("%s completed %s in %s, with no other deployment to compare.", r.Deployments[0].Short, figure.Plural(r.Completed, "request"), figure.Plural(len(r.Groups), "scenario"))
		}
		return "No two deployments ran the same scenario, so nothing is compared."
	}
	g := r.Groups[0]
	if g.AllFailed() {
		return fmt.Sprintf("Every request to %s on %s failed.", r.Short(g.Deployment), g.Scenario)
	}
	requests := figure.Plural(g.Completed, "request")
	mean := ""
	if g.Completed == 0 {
		requests = "its requests"
	}
	if g.LatencyMeanS != nil {
		mean = " in " + figure.Seconds(*g.LatencyMeanS) + " on average"
	}
	return fmt.Sprintf("%s completed %s on %s%s, with no other deployment to compare.", r.Short(g.Deployment), requests, g.Scenario, mean)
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
		if m.Value(g) != nil {
			sentences = append(sentences, m.Title+": "+m.Show(g)+".")
		}
	}
	return sentences
}
