package benchtool

import (
	"cmp"
	"math"
	"strings"

	"stallwatch/internal/bundle/parsed"
)

const faultK6Value = "skipped: the request's duration is not a number"

// k6Points is the file of --out json. Each line declares a metric or gives one point of it.
var k6Points = Format{
	Tool: k6Summary.Tool, lines: true, split: true,
	matches: func(first outline) bool {
		return first.all("type", "metric") && (first.all("data.name", "data.contains") || first.all("data.time", "data.value", "data.tags"))
	},
	read: readK6Point,
}

// k6Point is one value of a metric. That of a request is recorded at its end.
type k6Point struct {
	metric, expected, status, scenario string
	value, end                         float64
}

func isK6Point(metric string) bool {
	return metric == k6Duration || metric == k6ActiveUsers || metric == k6AllUsers
}

func readK6Point(d *valueReader, into *fileBuilder) {
	var metric, kind string
	var data settings
	d.Object(func(key string) {
		switch key {
		case "metric":
			metric = d.text()
		case "type":
			kind = d.text()
		case "data":
			if metric == "" || isK6Point(metric) { // older releases name the metric last
				data = d.settings("time", "value", "tags.expected_response", "tags.status", "tags.scenario")
			}
		}
	})
	if d.Damaged() || kind != "Point" {
		return
	}
	into.addK6Point(k6Point{
		metric: metric, value: data.number("value"), end: parseDate(data["time"]),
		expected: data["tags.expected_response"], status: data["tags.status"], scenario: data["tags.scenario"],
	})
}

// failed goes by k6's own verdict, which a script may have set, and else by the status. That is 0 if no answer came.
func (p k6Point) failed() bool {
	if p.expected != "" {
		return !strings.EqualFold(p.expected, "true")
	}
	status := parseNumber(p.status)
	return status < 200 || status >= 400
}

// k6Tally is what a file's points say of the whole run.
type k6Tally struct {
	virtualUsers
	hasUsers bool
	// scenario is that of the first request that has one.
	scenario     string
	hasScenarios bool
}

func (f *fileBuilder) addK6Point(p k6Point) {
	run := f.onlyRun()
	if run.k6 == nil {
		run.k6 = &k6Tally{}
	}
	t := run.k6
	switch p.metric {
	case k6ActiveUsers:
		if !t.hasUsers {
			t.hasUsers = true
			t.fewest = p.value
		}
		t.fewest = min(t.fewest, p.value)
		t.most = max(t.most, p.value)
	case k6AllUsers:
		t.available = max(t.available, p.value)
	case k6Duration:
		if math.IsNaN(p.value) {
			f.addFault(faultK6Value)
			return
		}
		t.scenario = cmp.Or(t.scenario, p.scenario)
		t.hasScenarios = t.hasScenarios || (p.scenario != "" && p.scenario != t.scenario)
		q := unknownRequest()
		q.latency = p.value * millisecond
		q.start = p.end - q.latency
		if p.failed() {
			q.outcome = parsed.Failed
		}
		run.add(q)
	}
}

func (t *k6Tally) finish(run *runBuilder) {
	t.stateLoad(run)
	if t.hasScenarios {
		run.Note("the requests of its k6 scenarios are pooled")
	}
}
