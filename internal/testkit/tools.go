package testkit

import (
	"encoding/json"
	"maps"
)

// Secret stands for the prompts and keys in a benchmark tool's file.
const Secret = "not-for-reports"

// VLLM is a line of `vllm bench serve` for three requests of three tokens. Their first tokens come after 1, 2 and 3
// times ttft, and each later one after tpot. Without details it is the summary alone, which has no whole latency.
func VLLM(ttft, tpot float64, details bool) string {
	duration := 6*ttft + 6*tpot
	run := Row{
		"model_id": "m", "num_prompts": 3, "completed": 3, "duration": duration, "output_throughput": 9 / duration, "api_key": Secret,
		"mean_ttft_ms": 2000 * ttft, "median_ttft_ms": 2000 * ttft, "std_ttft_ms": 816.4965809 * ttft, "mean_tpot_ms": 1000 * tpot,
	}
	if gaps := []float64{tpot, tpot}; details {
		maps.Copy(run, Row{
			"ttfts": []float64{ttft, 2 * ttft, 3 * ttft}, "itls": [][]float64{gaps, gaps, gaps}, "output_lens": []int{3, 3, 3},
			"errors": []string{"", "", ""}, "generated_texts": []string{Secret, Secret, "stage=" + Secret + " time_s=1"},
		})
	}
	line, _ := json.Marshal(run) // numbers and texts always encode
	return string(line) + "\n"
}
