package benchtool_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/benchtool"
)

// secret stands wherever a file may hold a prompt, an error's text or a key.
const secret = "s3cret"

func readFile(t *testing.T, tool, text string) benchtool.Results {
	t.Helper()
	format := benchtool.Recognise([]byte(text))
	require.NotNil(t, format)
	file, err := format.Parse(iotest.OneByteReader(strings.NewReader(text)))
	require.NoError(t, err)
	for _, run := range file.Runs {
		require.Equal(t, tool, run.Tool)
		require.NotContains(t, fmt.Sprint(*run, file.Faults.Warnings("f")), secret)
	}
	return file
}

func readRun(t *testing.T, tool, text string) *parsed.Run {
	t.Helper()
	file := readFile(t, tool, text)
	require.Len(t, file.Runs, 1)
	require.Empty(t, file.Faults.Warnings("f"))
	return file.Runs[0]
}

func requireLatencies(t *testing.T, run *parsed.Run, want ...float64) {
	t.Helper()
	var got []float64
	for _, row := range run.Rows.Requests[parsed.Succeeded] {
		got = append(got, row.Latency)
	}
	requireClose(t, got, want...)
}

func requireClose(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	require.Len(t, got, len(want))
	require.InDeltaSlice(t, want, got, 1e-6)
}

func counts(completed, failed int) parsed.Counts {
	return parsed.Counts{Completed: completed, Failed: failed}
}

func vllm(fields string) string {
	return `{"model_id": "m", "request_rate": "inf", "duration": 10, ` + fields + "}\n"
}

func TestVLLMSummary(t *testing.T) {
	run := readRun(t, "vLLM", vllm(`"num_prompts": 6, "completed": 5, "request_goodput:": null, "output_throughput": 80,
		"mean_ttft_ms": 200, "std_ttft_ms": 20, "p95_ttft_ms": 260, "mean_tpot_ms": 10`))
	require.Nil(t, run.Rows)
	require.Equal(t, counts(5, 1), run.Counts())
	require.Nil(t, run.Summary.Latency.Mean)
	requireClose(t, []float64{*run.Summary.TTFT.Mean, *run.Summary.TTFT.P95, *run.Summary.TPOT.Mean, *run.TokensPerS()}, 0.2, 0.26, 0.01, 80)
	require.InEpsilon(t, 0.02*0.02*5/4, *run.Summary.TTFT.Variance, 1e-9)
}

func TestVLLMZerosAreUnknown(t *testing.T) {
	run := readRun(t, "vLLM", vllm(`"num_prompts": 6, "completed": 0, "mean_e2el_ms": 0.0, "mean_ttft_ms": NaN, "output_throughput": 0.0`))
	require.Equal(t, counts(0, 6), run.Counts())
	require.Nil(t, run.Summary.Latency.Mean)
	require.Nil(t, run.Summary.TTFT.Mean)
	require.Nil(t, run.TokensPerS())
}

func TestVLLMDetails(t *testing.T) {
	run := readRun(t, "vLLM", vllm(`"num_prompts": 5, "completed": 3, "output_lens": [3, 1, 0, 0, 0], "start_times": [1000, 1001, 1002, 1003, 1004],
		"ttfts": [1, 2, 7, 0, 0], "itls": [[0.5, 0.25], [], [], [], []], "generated_texts": ["s3cret", "", "", "", ""], "errors": ["", "", "s3cret", "", null]`))
	require.Equal(t, counts(3, 2), run.Counts(), "one failure has no text, and one success no times")
	requireLatencies(t, run, 1.75, 2)
	requireClose(t, run.TTFT, 1, 2)
	requireClose(t, run.TPOT, 0.375)
	require.InDelta(t, 1001.75, run.Rows.Requests[parsed.Succeeded][0].End, 1e-9)
	require.True(t, run.Monotonic)
	require.Equal(t, []string{"no latency is recorded for 1 successful request, counted as completed all the same"}, run.Notes)
}

func TestVLLMVariants(t *testing.T) {
	for name, c := range map[string]struct {
		fields string
		want   float64
	}{
		"the first gap repeats the TTFT":        {`"ttfts": [1.000002], "itls": [[1, 0.5]], "output_lens": [2]`, 1.500002},
		"the first gap happens to equal it":     {`"ttfts": [1], "itls": [[1, 0.5]], "output_lens": [3]`, 2.5},
		"the summary settles it":                {`"ttfts": [1], "itls": [[1, 0.5]], "output_lens": [9], "mean_e2el_ms": 2500`, 2.5},
		"the client wrote the latencies itself": {`"ttfts": [1], "itls": [[0.5]], "latencies": [1.6]`, 1.6},
	} {
		t.Run(name, func(t *testing.T) {
			requireLatencies(t, readRun(t, "vLLM", vllm(`"completed": 1, "errors": [""], `+c.fields)), c.want)
		})
	}
}

func TestRowsAreCheckedAgainstTheSummary(t *testing.T) {
	run := readRun(t, "vLLM", vllm(`"completed": 1, "errors": [""], "ttfts": [1], "latencies": [1.5], "mean_e2el_ms": 2000`))
	requireLatencies(t, run, 1.5)
	require.Equal(t, []string{"the rows have a mean latency of 1.50 s, but its summary has 2.00 s; the rows were used"}, run.Notes)
}

func TestASummaryThatCountsEmptyAnswersAsInstant(t *testing.T) {
	run := readRun(t, "vLLM", `{"model_id": "m", "duration": 9, "completed": 2, "mean_ttft_ms": 1000, "ttfts": [2, 0], "itls": [[1], []], "errors": ["", ""]}`)
	requireClose(t, run.TTFT, 2)
	require.Contains(t, run.Notes, "the rows have a mean time to first token of 2.00 s, but its summary has 1.00 s, since it counts the requests without one as 0; the rows were used")
}

func TestUselessArraysLeaveTheSummary(t *testing.T) {
	for _, arrays := range []string{`"ttfts": [1, 1], "itls": [[1]]`, `"ttfts": [0, 0], "itls": [[], []], "errors": ["", ""]`, `"errors": ["", ""]`} {
		run := readRun(t, "vLLM", vllm(`"completed": 2, "mean_e2el_ms": 2000, `+arrays))
		require.Nil(t, run.Rows, arrays)
		require.Equal(t, counts(2, 0), run.Counts())
		require.InDelta(t, 2, run.MeanLatency(), 1e-9)
	}
}

func sglang(mean int) string {
	return fmt.Sprintf(`{"backend": "sglang", "request_rate": Infinity, "server_info": {"api_key": "s3cret", "completed": 99}, "duration": 5, "completed": 4, `+
		`"total_output_tokens_retokenized": 9, "mean_e2e_latency_ms": %d, "median_e2e_latency_ms": 900}`+"\n", mean)
}

func TestSGLangRunsAreReadAroundDamage(t *testing.T) {
	whole := sglang(2000)
	for cut := 1; cut < len(whole)-1; cut++ {
		file := readFile(t, "SGLang", sglang(1000)+whole[:cut]+"\n"+sglang(3000))
		require.Len(t, file.Runs, 2, whole[:cut])
		requireClose(t, []float64{file.Runs[0].MeanLatency(), file.Runs[1].MeanLatency(), *file.Runs[1].Summary.Latency.P50}, 1, 3, 0.9)
		require.Equal(t, counts(4, 0), file.Runs[1].Counts())
		require.Len(t, file.Faults.Warnings("f"), 1)
		require.Equal(t, 2, *file.Faults.Warnings("f")[0].Line)
	}
	require.Len(t, readFile(t, "SGLang", whole[:15]+"\n"+whole).Runs, 1)
	require.NotNil(t, benchtool.Recognise([]byte(whole[:80])), "the figures may lie past the head")
}

func TestAIPerfRows(t *testing.T) {
	run := readRun(t, "AIPerf", `
{"metadata": {"request_start_ns": 1790000000000000001, "request_end_ns": 1790000000500000001, "benchmark_phase": "profiling", "was_cancelled": true}, "metrics": {}, "error": {"message": "s3cret"}}
{"metadata": {"request_start_ns": 1790000000000000000, "benchmark_phase": "warmup"}, "metrics": {"request_latency": {"value": 9000, "unit": "ms"}}}
{"metadata": {"request_start_ns": 1790000001000000000, "benchmark_phase": "profiling"}, "metrics": {"request_latency": {"value": 2000, "unit": "ms"}, "time_to_first_token": {"value": 100, "unit": "ms"}, "inter_token_latency": {"value": 19, "unit": "ms"}, "output_sequence_length": {"value": 101, "unit": "tokens"}}}
{"metadata": {"timestamp_ns": 1790000002000000000, "credit_phase": "profiling"}, "metrics": {"request_latency": {"unit": "sec", "value": 3}, "ttft": {"value": 200, "unit": "ms"}, "output_sequence_length": {"value": 99}}, "error": null}
{"metadata": {"request_start_ns": 1790000003000000000, "benchmark_phase": "profiling", "was_cancelled": true}, "metrics": {"request_latency": {"value": 5, "unit": "ms"}}}
`)
	require.Equal(t, counts(2, 1), run.Counts())
	require.Len(t, run.Rows.Requests[parsed.Warmup], 1)
	requireLatencies(t, run, 2, 3)
	requireClose(t, run.TTFT, 0.1, 0.2)
	requireClose(t, run.TPOT, 0.019, 2.8/98)
	require.InDelta(t, 50, *run.TokensPerS(), 1e-6)
	require.InDelta(t, 0.5, run.Rows.Requests[parsed.Failed][0].Latency, 1e-12)
	require.Equal(t, []string{"left out: 1 request that the end of the run cut off"}, run.Notes)
}

func TestNVIDIASummaries(t *testing.T) {
	const metrics = `"request_count": {"unit": "requests", "avg": 8.0}, "error_request_count": {"avg": 2.0, "unit": "requests"},
		"request_latency": {"unit": "ms", "avg": 1500, "p95": 1900, "std": null}, "request_throughput": {"unit": "requests/sec", "avg": 2}`
	for _, text := range []string{`{"records": {` + metrics + `}}`, `{` + metrics + `, "input_config": {"api_key": "s3cret"}, "was_cancelled": false}`} {
		run := readRun(t, "AIPerf", text)
		require.Equal(t, counts(8, 2), run.Counts())
		requireClose(t, []float64{run.MeanLatency(), *run.Summary.Latency.P95, *run.Summary.Duration}, 1.5, 1.9, 4)
	}
	early := readRun(t, "GenAI-Perf", `{"request_latency": {"unit": "ns", "avg": 2.5e9}}`)
	require.True(t, early.Summary.Uncounted)
	require.InDelta(t, 2.5, early.MeanLatency(), 1e-9)
	require.Len(t, early.Notes, 1)
}

func exchange(seconds []int, chunks ...string) string {
	var times, outputs []string
	for _, s := range seconds {
		times = append(times, fmt.Sprint(1_790_000_000_000_000_001+int64(s)*1e9))
	}
	for _, chunk := range chunks {
		outputs = append(outputs, fmt.Sprintf(`{"response": %q}`, chunk))
	}
	return fmt.Sprintf(`{"timestamp": 1790000000000000001, "request_inputs": {"payload": "s3cret"}, "response_timestamps": [%s], "response_outputs": [%s]}`,
		strings.Join(times, ","), strings.Join(outputs, ","))
}

const experiment = `{"experiment": {"mode": "concurrency", "value": 1}, "requests": [`

func TestGenAIPerfRows(t *testing.T) {
	const role, word = `data: {"choices":[{"delta":{"role":"assistant","content":""}}]}` + "\n\n", `data: {"choices":[{"delta":{"content":"s3cret error"}}]}` + "\n\n"
	file := readFile(t, "GenAI-Perf", `{"experiments": [`+experiment+strings.Join([]string{
		exchange([]int{1, 2, 3, 4}, role, word, word, `data: {"choices":[],"usage":{"completion_tokens":5}}`+"\n\ndata: [DONE]\n\n"),
		exchange([]int{1, 2}, word, "event: error\n: s3cret\n\n"),
		exchange([]int{1}, `{"error": {"message": "s3cret"}}`),
		exchange(nil),
	}, ",")+`]}, `+experiment+exchange([]int{7}, `{"choices":[{"message":{"content":"whole"}}]}`)+`]}], "service_kind": "openai"}`)
	require.Len(t, file.Runs, 2)
	require.Equal(t, counts(1, 3), file.Runs[0].Counts())
	requireLatencies(t, file.Runs[0], 4)
	requireClose(t, file.Runs[0].TTFT, 2)
	requireClose(t, file.Runs[0].TPOT, 0.5)
	requireLatencies(t, file.Runs[1], 7)
	require.Empty(t, file.Runs[1].TTFT)
	require.Nil(t, file.Runs[1].TokensPerS())
}

func guided(successful int, rows string) string {
	return fmt.Sprintf(`{"type_": "generative_benchmark", "config": {"api_key": "s3cret"}, "metrics": {
		"request_totals": {"successful": %d, "errored": 1, "incomplete": 2},
		"request_latency": {"successful": {"mean": 2.5, "percentiles": {"p95": 3}}, "total": {"mean": 1}},
		"inter_token_latency_ms": {"successful": {"mean": 20}}, "time_per_output_token_ms": {"successful": {"mean": 30}}},
		"requests": {"successful": [%s], "errored": [], "incomplete": [{"request_latency": 0.1}, {}], "total": null}, "start_time": 100, "end_time": 110}`, successful, rows)
}

func TestGuideLLM(t *testing.T) {
	const rows = `{"request_start_time": 90, "request_latency": 9}, {"request_start_time": 99, "request_latency": 2, "output": "s3cret", "inter_token_latency_ms": 21},
		{"start_time": 109, "request_latency": 3}, {"request_start_time": 111, "request_latency": 9}`
	runs := readFile(t, "GuideLLM", `{"benchmarks": [`+guided(2, rows)+","+guided(50, rows)+","+guided(50, "")+`]}`).Runs
	require.Len(t, runs, 3)
	requireLatencies(t, runs[0], 2, 3)
	requireClose(t, runs[0].TPOT, 0.021)
	require.Equal(t, counts(2, 1), runs[0].Counts())
	require.Len(t, runs[0].Rows.Requests[parsed.Warmup], 2)
	require.Equal(t, []string{"left out: 2 requests that the end of the run cut off"}, runs[0].Notes)
	for _, sampled := range runs[1:] {
		require.Nil(t, sampled.Rows)
		require.Equal(t, counts(50, 1), sampled.Counts())
		requireClose(t, []float64{sampled.MeanLatency(), *sampled.Summary.Latency.P95, *sampled.Summary.TPOT.Mean}, 2.5, 3, 0.02)
	}
}

func TestLLMPerf(t *testing.T) {
	run := readRun(t, "LLMPerf", `[
		{"error_code": 429, "error_msg": "s3cret", "end_to_end_latency_s": 0},
		{"error_code": -100, "end_to_end_latency_s": 1.0, "ttft_s": 0.9},
		{"error_code": null, "error_msg": "", "end_to_end_latency_s": 4.5, "ttft_s": 0.5, "number_output_tokens": 101, "inter_token_latency_s": 0.0445}]`)
	require.Equal(t, counts(1, 2), run.Counts())
	requireLatencies(t, run, 4.5)
	requireClose(t, run.TTFT, 0.5)
	requireClose(t, run.TPOT, 0.04)
	require.Nil(t, run.TokensPerS())

	summary := readRun(t, "LLMPerf", `{"results_end_to_end_latency_s_mean": 4.5, "results_end_to_end_latency_s_stddev": NaN, "results_num_completed_requests": 1,
		"results_number_errors": 2, "results_mean_output_throughput_token_per_s": 20, "results_num_completed_requests_per_min": 12}`).Summary
	require.InDelta(t, 5, *summary.Duration, 1e-9)
	run.AttachSummary(summary, "s.json")
	require.Empty(t, run.Notes)
	require.InDelta(t, 20, *run.TokensPerS(), 1e-9)
}

func TestOtherFilesAreNotRecognised(t *testing.T) {
	for _, text := range []string{
		"", "[]", "[INFO] started\n" + sglang(1), `{"duration": 3.5, "audio": "a.wav"}`, `{"latency_s": 1, "end_to_end_latency_s": 1}`,
		`{"metadata": {"name": "x"}, "metrics": {"loss": 1}}`, `{"benchmarks": [{"name": "BM_sort", "real_time": 3}]}`, `{"experiments": [{"name": "x"}]}`,
	} {
		require.Nil(t, benchtool.Recognise([]byte(text)), text)
	}
}

func TestAReadErrorKeepsEarlierRuns(t *testing.T) {
	broken := errors.New("broken")
	file, err := benchtool.Recognise([]byte(sglang(1))).Parse(io.MultiReader(strings.NewReader(sglang(1)), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
	require.Len(t, file.Runs, 1)
}

func TestPromptsAreNotHeldInMemory(t *testing.T) {
	text := vllm(`"completed": 1, "generated_texts": ["` + strings.Repeat("word ", 4<<20) + `"], "ttfts": [1], "itls": [[1, 1]], "errors": [""], "output_lens": [3]`)
	format := benchtool.Recognise([]byte(text[:1000]))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	file, err := format.Parse(strings.NewReader(text))
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	requireLatencies(t, file.Runs[0], 3)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func BenchmarkGenAIPerf(b *testing.B) {
	seconds, chunks := make([]int, 200), make([]string, 200)
	for i := range chunks {
		seconds[i], chunks[i] = i+1, `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":" word"}}]}`+"\n\n"
	}
	one := exchange(seconds, chunks...)
	text := `{"experiments": [` + experiment + strings.Repeat(one+",", 500) + one + `]}]}`
	format := benchtool.Recognise([]byte(text[:1000]))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := format.Parse(strings.NewReader(text))
		require.NoError(b, err)
	}
}
