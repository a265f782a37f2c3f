package benchtool

import (
	"math"
	"strconv"
)

// vllm is `vllm bench serve --save-result`, and benchmark_serving.py before it.
// With --append-result a file has a run on each line.
var vllm = Format{
	Tool: "vLLM", lines: true,
	matches: func(first outline) bool {
		return first.all("completed", "duration") && first.any("model_id", "num_prompts", "generated_texts", "request_throughput")
	},
	read: func(d *valueReader, into *fileBuilder) {
		s := readServing(d)
		if !d.Damaged() {
			addVLLMRun(s, into)
		}
	},
}

func addVLLMRun(s *servingRecord, into *fileBuilder) *runBuilder {
	failed := s.of("failed")
	if math.IsNaN(failed) {
		failed = s.of("num_prompts") - s.of("completed")
	}
	run := s.addTo(into, "e2el", count(failed))
	if run == nil {
		return nil
	}
	run.Summary.FailuresUnknown = math.IsNaN(failed) && s.listed() == 0
	run.Began = epoch(parseDate(s.config["date"]) - s.of("duration")) // the date is taken when the run has ended
	// `vllm bench sweep` numbers its runs, and lists them all again in summary.json.
	if number := s.of("run_number"); !math.IsNaN(number) {
		run.Repeat = strconv.FormatFloat(number, 'f', -1, 64)
		run.IsWarmup = number < 0
		run.IsRestated = into.inArray
	}
	return run
}
