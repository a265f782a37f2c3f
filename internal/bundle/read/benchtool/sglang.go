package benchtool

import (
	"math"
)

// sglang is `python -m sglang.bench_serving`, which appends a line for each run.
// Only its details tell of failures.
var sglang = Format{
	Tool: "SGLang", lines: true,
	matches: func(first outline) bool {
		// The server's settings come before the figures, and may be longer than the head.
		return first.all("completed", "total_output_tokens_retokenized") || first.all("completed", "mean_e2e_latency_ms") ||
			first.all("backend", "request_rate", "server_info")
	},
	read: func(d *valueReader, into *fileBuilder) {
		s := readServing(d)
		if !d.Damaged() {
			addSGLangRun(s, into)
		}
	},
}

func addSGLangRun(s *servingRecord, into *fileBuilder) *runBuilder {
	run := s.addTo(into, "e2e_latency", count(s.of("failed")))
	if run != nil {
		run.Summary.FailuresUnknown = math.IsNaN(s.of("failed")) && s.listed() == 0
	}
	return run
}
