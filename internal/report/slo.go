package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
)

// mostFailuresWithinBound is the share of failed requests from which a load misses any bound.
const mostFailuresWithinBound = 0.01

// Bound is a limit on one metric, in the metric's own unit.
type Bound struct {
	Metric *Metric
	Limit  float64
	// Operator is one of <, <=, > and >=.
	Operator string
}

var (
	boundSyntax  = regexp.MustCompile(`^(\w+)\s*([<>]=?)\s*(\d*\.?\d+)\s*(\pL*)$`)
	secondsIn    = map[string]float64{"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}
	boundExample = "as in ttft_p99<500ms,tpot<50ms"
)

// parseBounds reads Options.SLO. available are the keys of the metrics that the bundle has.
func parseBounds(text string, available []string) ([]Bound, error) {
	const mostBytes = 500
	if len(text) > mostBytes {
		return nil, fault.InField("slo", "the bounds are longer than the limit of %d bytes", mostBytes)
	}
	var bounds []Bound
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		match := boundSyntax.FindStringSubmatch(part)
		if match == nil {
			return nil, fault.InField("slo", "%q is no bound; write a metric and its limit, %s", part, boundExample)
		}
		key, operator, unit := match[1], match[2], match[4]
		limit, tooLarge := strconv.ParseFloat(match[3], 64)
		metric := FindMetric(key, Compared)
		switch {
		case tooLarge != nil:
			return nil, fault.InField("slo", "the limit of %q is too large", key)
		case metric == nil:
			return nil, fault.InField("slo", "there is no metric %q; the metrics are %s", key, ComparedKeys())
		case !slices.Contains(available, key):
			return nil, fault.InField("slo", "the bundle has no %s to bound; its metrics are %s", metric.Noun(), figure.Name(strings.Join(available, ", ")))
		case metric.Unit.Name != figure.InSeconds.Name && unit != "":
			return nil, fault.InField("slo", "%q takes a bare number", key)
		case metric.Unit.Name == figure.InSeconds.Name && secondsIn[unit] == 0:
			return nil, fault.InField("slo", "%q needs a unit of s, ms or us, %s", part, boundExample)
		case unit != "":
			limit *= secondsIn[unit]
		}
		bounds = append(bounds, Bound{Metric: metric, Limit: limit, Operator: operator})
	}
	return bounds, nil
}

func (b Bound) holdsFor(value float64) bool {
	switch b.Operator {
	case "<":
		return value < b.Limit
	case "<=":
		return value <= b.Limit
	case ">":
		return value > b.Limit
	}
	return value >= b.Limit
}

// meets is nil without bounds, or where the group lacks a figure and misses no other.
func meets(bounds []Bound, g *Group) *bool {
	if len(bounds) == 0 {
		return nil
	}
	if g.FailureRate >= mostFailuresWithinBound {
		return new(false)
	}
	result := new(true)
	for _, bound := range bounds {
		value := bound.Metric.Value(g)
		if value == nil {
			result = nil
		} else if !bound.holdsFor(*value) {
			return new(false)
		}
	}
	return result
}
