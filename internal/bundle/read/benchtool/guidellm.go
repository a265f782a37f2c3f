package benchtool

import (
	"math"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// guidellm is GuideLLM's benchmarks.json, from release 0.2 on. Each benchmark is a run.
var guidellm = Format{
	Tool: "GuideLLM",
	matches: func(first outline) bool {
		return first.any("metadata.guidellm_version", "benchmarks.request_totals", "benchmarks.run_stats", "benchmarks.scheduler_state") ||
			(first["benchmarks.type_"] && first.any("benchmarks.config", "benchmarks.metrics", "benchmarks.requests", "benchmarks.run_id"))
	},
	read: func(d *valueReader, into *fileBuilder) {
		d.Object(func(key string) {
			if key == "benchmarks" {
				d.Array(func() {
					b := readBenchmark(d)
					if !d.Damaged() {
						b.fill(into.newRun())
					}
				})
			}
		})
	},
}

type benchmark struct {
	figures
	totals figures
	config settings
	// metrics are those of the successes, with their percentiles among the other statistics.
	metrics            map[string]figures
	succeeded, errored []request
	incomplete         int
}

// guidellmSettings are in a benchmark's config, or before version 1 in its args and its worker.
var guidellmSettings = []string{"strategy.type_", "strategy.streams", "strategy.max_concurrency", "strategy.rate", "backend.model", "backend_model"}

func readBenchmark(d *valueReader) *benchmark {
	b := &benchmark{figures: figures{}, config: settings{}, metrics: map[string]figures{}}
	d.Object(func(key string) {
		switch key {
		case "request_totals":
			b.totals = d.figures()
		case "config", "args", "worker":
			b.config.pick(d, "", guidellmSettings)
		case "metrics":
			d.Object(func(name string) { b.readMetric(d, name) })
		case "requests":
			d.Object(func(list string) {
				switch list {
				case "successful":
					d.Array(func() { b.succeeded = append(b.succeeded, readGuideLLMRequest(d, parsed.Succeeded)) })
				case "errored":
					d.Array(func() { b.errored = append(b.errored, readGuideLLMRequest(d, parsed.Failed)) })
				case "incomplete":
					d.Array(func() { b.incomplete++ })
				}
			})
		default:
			b.read(d, key)
		}
	})
	return b
}

func (b *benchmark) readMetric(d *valueReader, name string) {
	switch name {
	case "request_totals":
		b.totals = d.figures()
	case "request_latency", "time_to_first_token_ms", "inter_token_latency_ms", "output_tokens_per_second",
		"requests_per_second", "request_dispatch_delay", "prompt_token_count", "output_token_count":
		metric := figures{}
		b.metrics[name] = metric
		d.Object(func(outcome string) {
			if outcome != "successful" {
				return
			}
			d.Object(func(key string) {
				if key == "percentiles" {
					d.Object(func(key string) { metric.read(d, key) })
				} else {
					metric.read(d, key)
				}
			})
		})
	}
}

func readGuideLLMRequest(d *valueReader, outcome parsed.Outcome) request {
	row := d.figures()
	q := request{
		outcome:      outcome,
		start:        row.of("request_start_time", "start_time"),
		latency:      row.of("request_latency"),
		ttft:         row.of("time_to_first_token_ms") * millisecond,
		tokens:       row.of("output_tokens"),
		promptTokens: row.of("prompt_tokens"),
		// GuideLLM's own time_per_output_token_ms spreads the wait for the first token over all of them.
		tpot: row.of("inter_token_latency_ms") * millisecond,
	}
	if math.IsNaN(q.latency) {
		q.latency = row.of("request_end_time", "end_time") - q.start
	}
	return q
}

func (b *benchmark) describe(name string, n int, unit float64) stats.Partial {
	m := b.metrics[name]
	s := statistics{mean: m.of("mean"), deviation: m.of("std_dev"), p50: m.of("median", "p50"), p95: m.of("p95"), p99: m.of("p99")}
	return s.inSeconds(n, unit)
}

// markWarmup marks the requests of the warm-up and the cool-down, which the lists hold with no
// flag, and counts the others. A list that is no longer than its total has none.
func (b *benchmark) markWarmup(requests []request, total float64) int {
	n := len(requests)
	if float64(n) <= total {
		return n
	}
	for i, q := range requests {
		if q.start > b.of("end_time") || q.start+orZero(q.latency) < b.of("start_time") {
			requests[i].outcome = parsed.Warmup
			n--
		}
	}
	return n
}

// demand leaves out the max_concurrency of a strategy that sets a rate: that only protects the client.
func (b *benchmark) demand() facts.Demand {
	switch b.config["strategy.type_"] {
	case "synchronous":
		return demand(1, 0)
	case "concurrent":
		return limitedDemand(b.config.number("strategy.streams"), 0)
	case "throughput":
		return demand(b.config.number("strategy.max_concurrency"), 0)
	}
	return limitedDemand(0, b.config.number("strategy.rate"))
}

// isWindow reports whether the tool measured only a part of the run, so that requests reach past both its ends.
func (b *benchmark) isWindow(listed parsed.Counts) bool {
	const share = 0.01 // even a run without warm-up starts a moment before its first request
	unmeasured := orZero(b.of("warmup_duration")) + orZero(b.of("cooldown_duration"))
	return listed.Completed < len(b.succeeded) || unmeasured > share*b.of("duration")
}

func (b *benchmark) fill(run *runBuilder) {
	run.Demand = b.demand()
	run.Work = work(b.config.text("backend.model", "backend_model"), b.metrics["prompt_token_count"].of("mean"), b.metrics["output_token_count"].of("mean"))
	run.Began = epoch(b.of("start_time"))
	completed, failed := b.totals.of("successful"), b.totals.of("errored")
	if math.IsNaN(completed) {
		completed = b.metrics["request_latency"].of("count")
	}
	var listed parsed.Counts
	listed.Completed = b.markWarmup(b.succeeded, completed)
	listed.Failed = b.markWarmup(b.errored, failed)
	run.cutOff = max(count(b.totals.of("incomplete")), b.incomplete)
	if !math.IsNaN(completed) {
		n := count(completed)
		run.Summary = &parsed.Summary{
			Counts:          parsed.Counts{Completed: n, Failed: count(failed)},
			Latency:         b.describe("request_latency", n, 1),
			TTFT:            b.describe("time_to_first_token_ms", n, millisecond),
			TPOT:            b.describe("inter_token_latency_ms", n, millisecond),
			Duration:        orNil(b.of("duration")),
			TokensPerS:      orNil(b.metrics["output_tokens_per_second"].of("mean")),
			ClientQueueMean: orNil(b.metrics["request_dispatch_delay"].of("mean")),
		}
		if b.isWindow(listed) {
			run.Summary.RequestsPerS = orNil(b.metrics["requests_per_second"].of("mean"))
		}
		if listed.Completed < n {
			if listed.Completed > 0 {
				run.Note("only %s of its %s are listed, so the summary was used", figure.Count(listed.Completed), figure.Plural(n, "successful request"))
			}
			return
		}
	}
	for _, q := range slices.Concat(b.succeeded, b.errored) {
		run.add(q)
	}
	run.Unlisted.Failed = max(0, count(failed)-listed.Failed)
}
