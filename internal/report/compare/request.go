package compare

import (
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/fault"
	"stallwatch/internal/report"
)

// Side is one of the two bundles. Name is for errors.
type Side struct {
	Name  string
	Facts *facts.Facts
}

// Request is what to compare, as a command's flags or a URL's parameters give it.
type Request struct {
	// Metrics are keys, or lists of them with commas. The default is the mean latency.
	Metrics  []string
	Scenario string
	// FailOver and MaxFailed are percentages. Without FailOver there is no gate.
	FailOver, MaxFailed string
	// Noise asks a history about one metric. It may be nil.
	Noise func(*report.Metric) (Noise, error)
}

// Check finds a wrong percentage, which needs no bundle.
func (q Request) Check() error {
	_, err := q.limits()
	return err
}

func (q Request) limits() (l limits, err error) {
	const anySlowdown = 1e6
	l.Worse, err = report.ParsePercent("fail_over", q.FailOver, anySlowdown)
	if err != nil {
		return l, err
	}
	l.Failed, err = report.ParsePercent("max_failed", q.MaxFailed, 100)
	return l, err
}

// Run gives the comparison on the first metric, with those on the others and the gate's decision.
func (q Request) Run(base, head Side) (*Result, error) {
	limits, err := q.limits()
	if err != nil {
		return nil, err
	}
	var results []*Result
	for _, key := range q.metricKeys() {
		result, err := q.on(key, base, head)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	first := results[0]
	first.Others = results[1:]
	if q.FailOver != "" {
		first.Gate = new(judge(results, limits))
	}
	return first, nil
}

// metricKeys has each key once, and "" if there is none.
func (q Request) metricKeys() []string {
	var keys []string
	for key := range strings.SplitSeq(strings.Join(q.Metrics, ","), ",") {
		if key = strings.TrimSpace(key); key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []string{""}
	}
	return keys
}

func (q Request) on(metric string, base, head Side) (*Result, error) {
	before, err := base.report(metric)
	if err != nil {
		return nil, err
	}
	after, err := head.report(metric)
	if err != nil {
		return nil, err
	}
	if q.Scenario != "" && !slices.Contains(after.Scenarios, q.Scenario) {
		return nil, fault.InField("scenario", "“%s” has no scenario %q", head.Name, q.Scenario)
	}
	var noise Noise
	if q.Noise != nil {
		noise, err = q.Noise(after.ComparedOn())
	}
	if err != nil {
		return nil, err
	}
	return New(before, after, q.Scenario, noise), nil
}

func (s Side) report(metric string) (*report.Report, error) {
	computed, err := report.New(s.Facts, report.Options{Metric: metric})
	if fault.Is(err, fault.Invalid) {
		return nil, fault.InField("metric", "in “%s”, %v", s.Name, err)
	}
	return computed, err
}
