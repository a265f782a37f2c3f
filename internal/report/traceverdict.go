package report

import (
	"fmt"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

func (r *Report) gpuTimeSentence() string {
	p := r.allTraces()
	if p == nil {
		return ""
	}
	text := fmt.Sprintf("In %s, %s", figure.Plural(len(p.traces), "trace"), p.division())
	if p.hasDominantCollective() {
		return text + fmt.Sprintf("; but one collective dominates, and without it communication is %s.", figure.Percent(p.steadyShares()[1]))
	}
	return text + "."
}

// addTraceFindings completes a verdict that has no comparison of requests. Without any requests, a diff of traces is its answer.
func (r *Report) addTraceFindings(v *Verdict) {
	p := r.allTraces()
	if p == nil {
		return
	}
	var details []string
	v.Caveats = unrepresentativeCaveats(p.unrepresentative())
	switch diff := LargestDiff(r.TraceDiffs); {
	case diff != nil:
		details = slices.Concat([]string{diff.Text}, diff.Details(), []string{r.otherDiffs(diff)})
		v.Caveats = diff.Caveats()
		v.Deployment = Label(diff.Deployment)
		p = diff.head
	default:
		details = []string{r.gpuTimeSentence(), p.largestOperator()}
	}
	if len(r.Groups) == 0 {
		v.Text = details[0]
		details = details[1:]
	}
	details = append(details, p.graphs(), p.someEmptySteps(), r.unreadTraces())
	if len(p.waits) > 0 {
		details = append(details, p.waits[0].Text)
	}
	v.Details = append(v.Details, nonEmpty(details...)...)
}

func (r *Report) otherDiffs(shown *TraceDiff) string {
	var texts []string
	if r.Options.Baseline == "" && r.baselinePreference(shown.Baseline) == r.baselinePreference(shown.Deployment) {
		texts = append(texts, fmt.Sprintf("Only the order of names made %s the baseline; choose one to be sure.", shown.BaseName))
	}
	if others := len(r.TraceDiffs) - 1; others > 0 {
		texts = append(texts, fmt.Sprintf("Less was added in %s.", figure.Plural(others, "other diff")))
	}
	return sentences(texts...)
}

func (p *profile) largestOperator() string {
	if p.operators == nil || p.withoutOperator() >= 0.5 {
		return ""
	}
	at := slices.IndexFunc(p.operators.PerTrace, func(o facts.OperatorMean) bool { return isNamed(o.Name) && o.Time > 0 })
	if at < 0 {
		return ""
	}
	var all float64
	for _, o := range p.operators.PerTrace {
		all += o.Time
	}
	top := p.operators.PerTrace[at]
	return fmt.Sprintf("The largest operator is %s, with %s of the time of all kernels and copies.", clip(top.Name), figure.Percent(top.Time/all))
}

// unreadTraces names the first trace without GPU work that may hold some, and says why it was not read.
func (r *Report) unreadTraces() string {
	unread := slices.DeleteFunc(slices.Clone(r.Traces), func(t Trace) bool { return t.Unread == "" || len(t.Devices) > 0 })
	if len(unread) == 0 {
		return ""
	}
	text := fmt.Sprintf("No GPU time could be read from %s: it %s.", unread[0].Path, unread[0].Unread)
	if len(unread) > 1 {
		text += fmt.Sprintf(" Nor could any from %s.", figure.Plural(len(unread)-1, "other trace"))
	}
	return text
}
