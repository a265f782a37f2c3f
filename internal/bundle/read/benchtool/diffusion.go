package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
)

// diffusion is the summary of vLLM-Omni's diffusion_benchmark_serving.py. SGLang's diffusion benchmark writes the same.
// Only their console output states the load.
var diffusion = Format{
	Tool:    "vLLM-Omni",
	matches: func(first outline) bool { return first.all("completed_requests", "latency_mean", "throughput_qps") },
	read: func(d *valueReader, into *fileBuilder) {
		all, model := d.figuresAndModel()
		if !d.Damaged() {
			addDiffusionRun(all, model, into)
		}
	},
}

func addDiffusionRun(all figures, model string, into *fileBuilder) *runBuilder {
	if math.IsNaN(all.of("completed_requests")) {
		into.addFault(faultForeign)
		return nil
	}
	completed := count(all.of("completed_requests"))
	latency := statistics{
		mean: all.of("latency_mean"),
		p50:  all.of("latency_p50", "latency_median"),
		p95:  all.of("latency_p95"),
		p99:  all.of("latency_p99"),
	}
	run := into.newRun()
	run.Summary = &parsed.Summary{
		Counts:          parsed.Counts{Completed: completed, Failed: count(all.of("failed_requests"))},
		FailuresUnknown: math.IsNaN(all.of("failed_requests")),
		Latency:         latency.inSeconds(completed, 1),
		Duration:        orNil(all.of("duration")),
	}
	if model != "default" { // which is written when no model was named
		run.Work.Model = model
	}
	return run
}
