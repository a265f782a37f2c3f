package testkit

import (
	"encoding/json"
	"maps"
)

// Served is the summary of a run of `vllm bench serve`: 100 requests with the given mean latency, from so many clients.
// more adds fields or replaces them, and a nil value removes one.
func Served(concurrency int, latency float64, more Row) string {
	duration := 100 * latency / float64(concurrency)
	run := Row{
		"model_id": "m", "num_prompts": 100, "completed": 100, "failed": 0, "max_concurrency": concurrency, "request_rate": "inf",
		"duration": duration, "total_input_tokens": 5000, "total_output_tokens": 10000, "output_throughput": 10000 / duration,
		"mean_e2el_ms": 1000 * latency, "std_e2el_ms": 50 * latency, "p99_e2el_ms": 1100 * latency, "p99_itl_ms": 10 * latency,
	}
	maps.Copy(run, more)
	maps.DeleteFunc(run, func(_ string, value any) bool { return value == nil })
	line, _ := json.Marshal(run) // numbers and texts always encode
	return string(line) + "\n"
}
