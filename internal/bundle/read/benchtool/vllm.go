package benchtool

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
			failed := count(s.of("num_prompts") - s.of("completed"))
			if stated, ok := s.figures["failed"]; ok {
				failed = count(stated)
			}
			s.addTo(into, "e2el", failed)
		}
	},
}
