package benchtool_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/benchtool"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		vllm(`"completed": 2, "output_lens": [3, 1], "start_times": [10, 11], "ttfts": [1, 2], "itls": [[0.5, 0.25], []], "errors": ["", null]`),
		sglang(1000),
		`{"gpuagent_bench": 1, "scenario": "a", "success": true, "started_at_epoch": 1, "latency_s": 2, "ttft_s": 1, "output_tokens": 3, "gaps_s": [0.5, 0.5]}`,
		`{"metadata": {"request_start_ns": 1790000001000000000, "benchmark_phase": "profiling"}, "metrics": {"request_latency": {"value": 2000, "unit": "ms"}}}`,
		`{"request_count": {"unit": "requests", "avg": 8.0}, "request_latency": {"unit": "ms", "avg": 1500, "std": 3}}`,
		`{"experiments": [` + experiment + exchange([]int{1, 2}, `data: {"choices":[{"delta":{"content":"a"}}]}`, "data: [DONE]") + `]}]}`,
		`{"benchmarks": [` + guided(1, `{"request_start_time": 101, "request_latency": 2}`) + `]}`,
		`[{"error_code": null, "end_to_end_latency_s": 4.5, "ttft_s": 0.5, "number_output_tokens": 101}]`,
		`{"completed_requests": 2, "throughput_qps": 1, "latency_mean": 2}`,
		`{"Success Requests": 2, "Total Requests": 3, "Test Duration (s)": 4}`,
		`{"metrics": {"http_reqs": {"count": 2}, "http_req_failed": {"passes": 1}, "http_req_duration": {"avg": 3}}}`,
		`{"metric": "http_req_duration", "type": "Point", "data": {"time": "2026-01-05T10:00:01Z", "value": 5, "tags": {}}}`,
	} {
		require.NotNil(f, benchtool.Recognise([]byte(seed)), seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		format := benchtool.Recognise([]byte(text))
		if format == nil {
			return
		}
		file, _ := format.Parse(strings.NewReader(text))
		for _, run := range file.Runs {
			require.GreaterOrEqual(t, min(run.Counts().Completed, run.Counts().Failed), 0)
			if run.Rows == nil {
				continue
			}
			for _, r := range run.Rows.Requests[parsed.Succeeded] {
				require.True(t, r.Latency >= 0 && !math.IsInf(r.Latency, 0), r)
				require.True(t, !r.Timed() || r.Start <= r.End, r)
			}
		}
	})
}
