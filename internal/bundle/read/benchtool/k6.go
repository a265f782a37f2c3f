package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
)

// The metrics of k6 that are read. Its times are in milliseconds.
const (
	k6Duration        = "http_req_duration"
	k6SuccessDuration = k6Duration + "{expected_response:true}"
	k6Requests        = "http_reqs"
	k6Failed          = "http_req_failed"
	k6ActiveUsers     = "vus"
	k6AllUsers        = "vus_max"
)

// k6Summary is the file of --summary-export, or the data of handleSummary, which puts each metric's figures under "values".
var k6Summary = Format{
	Tool: "k6", split: true,
	matches: func(first outline) bool { return first.all("metrics."+k6Duration, "metrics."+k6Requests) },
	read:    readK6Summary,
}

func readK6Metric(d *valueReader) figures {
	all := figures{}
	d.Object(func(key string) {
		if key == "values" {
			d.Object(func(key string) { all.read(d, key) })
		} else {
			all.read(d, key)
		}
	})
	return all
}

func readK6Summary(d *valueReader, into *fileBuilder) {
	metrics := map[string]figures{}
	d.Object(func(key string) {
		if key != "metrics" {
			return
		}
		d.Object(func(name string) {
			switch name {
			case k6Duration, k6SuccessDuration, k6Requests, k6Failed, k6ActiveUsers, k6AllUsers:
				metrics[name] = readK6Metric(d)
			}
		})
	})
	if d.Damaged() {
		return
	}
	requests := metrics[k6Requests].of("count")
	if math.IsNaN(requests) {
		into.addFault(faultForeign)
		return
	}
	failures := metrics[k6Failed].of("passes") // a request "passes" the test of having failed
	completed := count(requests - orZero(failures))
	run := into.newRun()
	run.Summary = &parsed.Summary{
		Counts:          parsed.Counts{Completed: completed, Failed: count(failures)},
		FailuresUnknown: math.IsNaN(failures),
		Duration:        orNil(requests / metrics[k6Requests].of("rate")),
	}
	times := metrics[k6SuccessDuration]
	if times == nil && count(failures) == 0 {
		times = metrics[k6Duration]
	}
	if times == nil && completed > 0 {
		run.Note("its only latency includes the failed requests, and was not used; add the file of --out json")
	}
	latency := statistics{mean: times.of("avg"), p50: times.of("med", "p(50)"), p95: times.of("p(95)"), p99: times.of("p(99)")}
	run.Summary.Latency = latency.inSeconds(completed, millisecond)
	users := virtualUsers{fewest: metrics[k6ActiveUsers].of("min"), most: metrics[k6ActiveUsers].of("max"), available: metrics[k6AllUsers].of("max")}
	users.stateLoad(run)
}

// virtualUsers is what k6 records of its load: how many were active, and how many it had.
type virtualUsers struct{ fewest, most, available float64 }

// stateLoad takes their number as the concurrency if all were used. At a fixed arrival rate some are spare, and k6 does not record the rate.
func (u virtualUsers) stateLoad(run *runBuilder) {
	if !isMeasured(u.most) || u.most != u.available {
		return
	}
	run.Demand = demand(u.most, 0)
	if u.fewest < u.most {
		run.Note("it had from %.0f to %.0f virtual users, and its load is given as the most", u.fewest, u.most)
	}
}
