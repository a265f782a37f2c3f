package results

import (
	"bytes"
	"math"
	"strings"
	"time"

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
	deployment, scenario, instance, id []byte
	success, failure, warmup           []byte
	latency, inference, start, end     []byte
}

func (r *row) field(key []byte) *[]byte {
	switch string(key) {
	case "deployment":
		return &r.deployment
	case "scenario":
		return &r.scenario
	case "instance":
		return &r.instance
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
	if !isEmpty(r.failure) {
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
	start, startOK := epoch(r.start)
	end, endOK := epoch(r.end)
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

func (r *row) labels() parsed.Labels {
	text := func(raw []byte) string { return strings.TrimSpace(jsonscan.Text(raw)) }
	// pandas writes whole numbers as 1.0 once a column has a gap.
	return parsed.Labels{Deployment: text(r.deployment), Scenario: text(r.scenario), Instance: text(bytes.TrimSuffix(r.instance, []byte(".0")))}
}

// seconds decodes a duration, or gives NaN.
func seconds(raw []byte) float64 {
	if len(raw) > 0 {
		if value, ok := jsonscan.Float(raw); ok && value >= 0 && value <= maxSeconds {
			return value
		}
	}
	return math.NaN()
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC",
	"20060102T150405Z0700", "20060102T150405",
}

// epoch decodes a point in time as epoch seconds. An absent one is NaN and ok.
func epoch(raw []byte) (at float64, ok bool) {
	if isBlank(raw) {
		return math.NaN(), true
	}
	if value, ok := jsonscan.Float(raw); ok {
		// 1e11 seconds is the year 5138, so anything larger is in a finer unit.
		for _, perSecond := range [...]float64{1, 1e3, 1e6, 1e9} {
			if math.Abs(value) < 1e11*perSecond {
				return value / perSecond, true
			}
		}
		return math.NaN(), math.IsNaN(value)
	}
	text := strings.ToUpper(string(jsonscan.Bare(raw)))
	if date := len(time.DateOnly); len(text) > date && text[date] == ' ' {
		text = text[:date] + "T" + text[date+1:]
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9, true
		}
	}
	return math.NaN(), false
}

func parseBool(raw []byte) (value, known bool) {
	if len(raw) == 0 || string(raw) == "true" {
		return len(raw) > 0, len(raw) > 0
	}
	switch strings.ToLower(string(jsonscan.Bare(raw))) {
	case "true", "1", "1.0":
		return true, true
	case "false", "0", "0.0":
		return false, true
	}
	return false, false
}

func isBlank(raw []byte) bool {
	return jsonscan.IsNull(raw) || len(jsonscan.Bare(raw)) == 0
}

// isEmpty reports whether an error field says "no error". NaN is how pandas writes a missing text.
func isEmpty(raw []byte) bool {
	if isBlank(raw) {
		return true
	}
	if raw[0] == '{' || raw[0] == '[' {
		return jsonscan.Space(raw, 1) == len(raw)-1
	}
	return string(raw) == "false" || string(raw) == "0" || string(raw) == "NaN"
}
