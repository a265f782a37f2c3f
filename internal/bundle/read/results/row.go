package results

import (
	"bytes"
	"math"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/jsonscan"
)

// maxSeconds is some thirty years. A duration above it is a mistake, and sums of such values could overflow.
const maxSeconds = 1e9

const (
	faultNotRow    = "skipped: the object has none of a request's fields"
	faultSuccess   = "skipped: success is not true, false, 1 or 0"
	faultNoLatency = "skipped: a successful request has no latency_s"
	faultLatency   = "skipped: latency_s is negative, not finite or not a number of seconds"
	faultInference = "inference_time_s is not a number of seconds; the request counts without it"
	faultTime      = "a start or finish time is unreadable; the request counts without its times"
	faultBackwards = "the request finishes before it starts; it counts without its times"
)

// row holds the raw values of one object's known fields.
type row struct {
	rawLabels
	id, success, failure, warmup   []byte
	latency, inference, start, end []byte
}

type rawLabels struct{ deployment, scenario, instance, repeat []byte }

func (l *rawLabels) equal(other *rawLabels) bool {
	return bytes.Equal(l.deployment, other.deployment) && bytes.Equal(l.scenario, other.scenario) &&
		bytes.Equal(l.instance, other.instance) && bytes.Equal(l.repeat, other.repeat)
}

func (r *row) field(key []byte) *[]byte {
	switch string(key) {
	case "deployment":
		return &r.deployment
	case "scenario":
		return &r.scenario
	case "instance":
		return &r.instance
	case "repeat":
		return &r.repeat
	case "request_id":
		return &r.id
	case "success":
		return &r.success
	case "error":
		return &r.failure
	case "warmup":
		return &r.warmup
	case "latency_s":
		return &r.latency
	case "inference_time_s":
		return &r.inference
	case "started_at_epoch":
		return &r.start
	case "finished_at_epoch":
		return &r.end
	}
	return nil
}

// isRequest tells a row from other JSON that has a "success" or a "scenario".
func (r *row) isRequest() bool {
	if r.latency != nil {
		return r.latency[0] != '{' && r.latency[0] != '['
	}
	return (r.success != nil || r.failure != nil) && (r.start != nil || (r.deployment != nil && r.scenario != nil))
}

// outcome says how the row counts, or why it cannot.
func (r *row) outcome(latency float64) (outcome parsed.Outcome, fault string) {
	if warmup, _ := parseBool(r.warmup); warmup {
		return parsed.Warmup, ""
	}
	if !meansNoError(r.failure) {
		return parsed.Failed, ""
	}
	succeeded, known := parseBool(r.success)
	switch {
	case !known && !isBlank(r.success):
		return 0, faultSuccess
	case known && !succeeded:
		return parsed.Failed, ""
	case !math.IsNaN(latency):
		return parsed.Succeeded, ""
	case !isBlank(r.latency):
		return 0, faultLatency
	case known:
		return 0, faultNoLatency
	case r.latency == nil && r.success == nil && r.start == nil && r.id == nil && (r.deployment == nil || r.scenario == nil):
		return 0, faultNotRow
	}
	return parsed.Failed, ""
}

// interval returns the request's start and end. Given one, the latency gives the other.
func (r *row) interval(latency float64) (start, end float64, fault string) {
	start, startOK := parseTime(r.start)
	end, endOK := parseTime(r.end)
	// Clients leave 0 in a time that was never set.
	if start == 0 && end > maxSeconds {
		start = math.NaN()
	}
	if end == 0 && start > maxSeconds {
		end = math.NaN()
	}
	switch {
	case !startOK || !endOK:
		fault = faultTime
	case end < start:
		fault = faultBackwards
	case math.IsNaN(start):
		start = end - latency
	case math.IsNaN(end):
		end = start + latency
	}
	if fault != "" || math.IsNaN(start) || math.IsNaN(end) {
		return math.NaN(), math.NaN(), fault
	}
	return start, end, ""
}

func (r *row) decodeLabels() parsed.Labels {
	text := func(raw []byte) string { return strings.TrimSpace(jsonscan.Text(raw)) }
	// pandas writes whole numbers as 1.0 once a column has a gap.
	number := func(raw []byte) string { return text(bytes.TrimSuffix(raw, []byte(".0"))) }
	return parsed.Labels{Deployment: text(r.deployment), Scenario: text(r.scenario), Instance: number(r.instance), Repeat: number(r.repeat)}
}
