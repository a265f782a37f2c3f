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
	read:    readLLMPerfRow,
}

func readLLMPerfRow(d *valueReader, into *fileBuilder) {
	q := unknownRequest()
	row := figures{}
	d.Object(func(key string) {
		if key != "error_code" {
			row.read(d, key)
		} else if d.isSet() {
			q.outcome = parsed.Failed
		}
	})
	if d.Damaged() {
		return
	}
	q.latency = row.of("end_to_end_latency_s")
	q.ttft = row.of("ttft_s")
	q.tokens = row.of("number_output_tokens")
	q.promptTokens = row.of("number_input_tokens")
	q.tpot = q.perToken()
	if q.outcome == parsed.Succeeded && math.IsNaN(q.latency) {
		into.addFault(faultForeign)
		return
	}
	into.onlyRun().add(q)
}

// llmperfSummary is the flat object beside the responses.
var llmperfSummary = Format{
	Tool: llmperfRows.Tool, split: true,
	matches: func(first outline) bool { return first["results_end_to_end_latency_s_mean"] },
	read:    readLLMPerfSummary,
}

func readLLMPerfSummary(d *valueReader, into *fileBuilder) {
	all, model := d.figuresAndModel()
	if d.Damaged() {
		return
	}
	result := func(key string) float64 { return all.of("results_" + key) }
	completed := count(result("num_completed_requests"))
	unfinished := count(result("num_requests_started") - result("num_completed_requests"))
	describe := func(name string) stats.Partial {
		s := statistics{
			mean:              result(name + "_mean"),
			deviation:         result(name + "_stddev"),
			p50:               result(name + "_quantiles_p50"),
			p95:               result(name + "_quantiles_p95"),
			p99:               result(name + "_quantiles_p99"),
			isSampleDeviation: true,
		}
		return s.inSeconds(completed, 1)
	}
	s := &parsed.Summary{
		Counts:     parsed.Counts{Completed: completed, Failed: max(count(result("number_errors")), unfinished)},
		Latency:    describe("end_to_end_latency_s"),
		TTFT:       describe("ttft_s"),
		Duration:   orNil(60 * float64(completed) / result("num_completed_requests_per_min")),
		TokensPerS: orNil(result("mean_output_throughput_token_per_s")),
	}
	s.Uncounted = completed == 0 && s.Latency.Mean != nil
	run := into.newRun()
	run.Summary = s
	run.Demand = limitedDemand(all.of("num_concurrent_requests"), 0)
	run.Work = work(model, all.of("results_number_input_tokens_mean", "mean_input_tokens"), all.of("results_number_output_tokens_mean", "mean_output_tokens"))
	if s.Duration != nil {
		run.Began = epoch(all.of("timestamp") - *s.Duration) // it is taken when the results are saved
	}
}
