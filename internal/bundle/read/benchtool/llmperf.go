package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

// llmperfRows is LLMPerf's individual responses: an array of requests with no times of day.
// Its inter_token_latency_s includes the wait for the first token, and is not used.
var llmperfRows = Format{
	Tool: "LLMPerf", split: true,
	matches: func(first outline) bool { return first["end_to_end_latency_s"] && !first["end_to_end_latency_s.mean"] },
	read: func(d *valueReader, into *fileBuilder) {
		q, row := unknownRequest(), figures{}
		d.Object(func(key string) {
			if key != "error_code" {
				row.read(d, key)
			} else if d.isSet() {
				q.outcome = parsed.Failed
			}
		})
		q.latency, q.ttft, q.tokens = row.of("end_to_end_latency_s"), row.of("ttft_s"), row.of("number_output_tokens")
		switch q.tpot = q.perToken(); {
		case d.Damaged():
		case q.outcome == parsed.Succeeded && math.IsNaN(q.latency):
			into.addFault(faultForeign)
		default:
			into.onlyRun().add(q)
		}
	},
}

// llmperfSummary is the flat object beside the responses.
var llmperfSummary = Format{
	Tool: llmperfRows.Tool, split: true,
	matches: func(first outline) bool { return first["results_end_to_end_latency_s_mean"] },
	read: func(d *valueReader, into *fileBuilder) {
		all := d.figures()
		if d.Damaged() {
			return
		}
		of := func(key string) float64 { return all.of("results_" + key) }
		completed := count(of("num_completed_requests"))
		describe := func(name string) stats.Partial {
			at := func(quantile string) float64 { return of(name + "_quantiles_" + quantile) }
			return statistics{of(name + "_mean"), of(name + "_stddev"), at("p50"), at("p95"), at("p99"), true}.inSeconds(completed, 1)
		}
		s := &parsed.Summary{
			Counts:  parsed.Counts{Completed: completed, Failed: max(count(of("number_errors")), count(of("num_requests_started")-of("num_completed_requests")))},
			Latency: describe("end_to_end_latency_s"), TTFT: describe("ttft_s"),
			Duration:   orNil(60 * float64(completed) / of("num_completed_requests_per_min")),
			TokensPerS: orNil(of("mean_output_throughput_token_per_s")),
		}
		s.Uncounted = completed == 0 && s.Latency.Mean != nil
		into.newRun().Summary = s
	},
}
