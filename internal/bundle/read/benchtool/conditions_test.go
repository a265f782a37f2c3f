package benchtool_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

func load(concurrency, rate float64) facts.Demand {
	return facts.Demand{Stated: true, Concurrency: concurrency, Rate: rate}
}

func TestLoadAndWork(t *testing.T) {
	const (
		served = `"completed": 4, "duration": 2, "total_input_tokens": 400, "total_output_tokens": 40`
		nvidia = `{"request_latency": {"unit": "ms", "avg": 9}, "input_sequence_length": {"avg": 100}, "output_sequence_length": {"avg": 10}, `
		guide  = `{"benchmarks": [{"type_": "generative_benchmark", "metrics": {"request_totals": {"successful": 4},
			"prompt_token_count": {"successful": {"mean": 100}}, "output_token_count": {"successful": {"mean": 10}}}, %s}]}`
	)
	strategy := func(fields string) string {
		return fmt.Sprintf(guide, `"config": {"backend": {"model": "org/m", "api_key": "s3cret"}, "strategy": {`+fields+`}}`)
	}
	for _, c := range []struct {
		tool, text string
		want       facts.Demand
	}{
		{"vLLM", `{"model_id": "org\/m", "request_rate": "inf", "max_concurrency": null, ` + served + `}`, load(0, 0)},
		{"vLLM", `{"model_id": "org/m", "request_rate": 2.5, "max_concurrency": 8, ` + served + `}`, load(8, 2.5)},
		{"vLLM", `{"model_id": "org/m", "request_rate": "inf", "ramp_up_strategy": "linear", ` + served + `}`, facts.Demand{}},
		{"SGLang", `{"backend": "sglang", "request_rate": Infinity, "max_concurrency": 4, "concurrency": 3.9, "server_info": {"api_key": "s3cret", "model_path": "org/m"}, ` + served + `}`, load(4, 0)},
		{"SGLang", `{"backend": "sglang", "request_rate": "trace", "server_info": {"model_path": "/w", "served_model_name": "org/m"}, ` + served + `}`, facts.Demand{}},
		{"AIPerf", nvidia + `"error_summary": [], "input_config": {"endpoint": {"model_names": ["org/m"], "api_key": "s3cret"}, "loadgen": {"concurrency": 3}}}`, load(3, 0)},
		{"AIPerf", nvidia + `"error_summary": [], "input_config": {"models": {"items": [{"name": "org/m"}]},
			"phases": [{"name": "prime", "kind": "warmup", "concurrency": 1}, {"name": "profiling", "rate": 5}]}}`, load(0, 5)},
		{"GenAI-Perf", nvidia + `"input_config": {"model_names": ["org/m"], "perf_analyzer": {"stimulus": {"request_rate": 7}}}}`, load(0, 7)},
		{"GenAI-Perf", nvidia + `"input_config": {"model": ["org/m"], "concurrency": 2, "request_rate": null}}`, load(2, 0)},
		{"GuideLLM", strategy(`"type_": "synchronous"`), load(1, 0)},
		{"GuideLLM", strategy(`"type_": "concurrent", "streams": 4`), load(4, 0)},
		{"GuideLLM", strategy(`"type_": "throughput", "max_concurrency": 32`), load(32, 0)},
		{"GuideLLM", strategy(`"type_": "poisson", "max_concurrency": 32, "rate": 9.8`), load(0, 9.8)},
		{"GuideLLM", fmt.Sprintf(guide, `"args": {"strategy": {"type_": "constant", "rate": 10}}, "worker": {"backend_model": "org/m"}`), load(0, 10)},
		{"LLMPerf", `{"model": "org/m", "num_concurrent_requests": 5, "mean_input_tokens": 100, "mean_output_tokens": 150,
			"results_number_output_tokens_mean": 10, "results_end_to_end_latency_s_mean": 1}`, load(5, 0)},
	} {
		run := readRun(t, c.tool, c.text)
		require.Equal(t, facts.Conditions{Demand: c.want, Work: facts.Work{Model: "org/m", InputTokens: 100, OutputTokens: 10}}, run.Conditions, c.text)
	}
	require.Equal(t, load(1, 0), readRun(t, "GenAI-Perf", `{"experiments": [`+experiment+exchange([]int{1}, "a")+`]}]}`).Demand)
}

func TestVLLMSweep(t *testing.T) {
	numbered := func(n int) string {
		return vllm(fmt.Sprintf(`"date": "20260105-101510", "completed": 1, "failed": 0, "run_number": %d`, n))
	}
	run := readRun(t, "vLLM", numbered(2))
	require.Equal(t, "2", run.Repeat)
	require.Equal(t, "2026-01-05 10:15:00", time.Unix(int64(run.Began), 0).UTC().Format(time.DateTime))
	require.False(t, run.IsRestated || run.IsWarmup || run.Summary.FailuresUnknown)
	require.True(t, readRun(t, "vLLM", numbered(-1)).IsWarmup)
	require.True(t, readRun(t, "vLLM", "["+numbered(0)+"]").IsRestated)
}

func TestVLLMLatenciesAloneAreRows(t *testing.T) {
	for _, latencies := range []string{"[1, 0, 3]", "[1, 3]"} {
		run := readRun(t, "vLLM", vllm(`"completed": 2, "failed": 1, "mean_ttft_ms": 50, "latencies": `+latencies))
		requireLatencies(t, run, 1, 3)
		require.Equal(t, counts(2, 1), run.Counts())
		require.InDelta(t, 0.05, *run.Summary.TTFT.Mean, 1e-9)
		require.Empty(t, run.Notes)
	}
	run := readRun(t, "vLLM", vllm(`"completed": 2, "failed": 1, "latencies": [1, 9, 3]`))
	require.Nil(t, run.Rows)
	require.Equal(t, []string{"it does not say which of its 3 requests failed, so only the summary was used"}, run.Notes)
}

func TestARebuiltLatencyNeverOverridesTheToolsOwn(t *testing.T) {
	run := readRun(t, "SGLang", `{"completed": 1, "mean_e2e_latency_ms": 4000, "ttfts": [1], "itls": [[]], "errors": [""]}`)
	require.InDelta(t, 4, run.MeanLatency(), 1e-9)
	require.Len(t, run.Notes, 1)
	require.False(t, run.Summary.FailuresUnknown)
	require.True(t, readRun(t, "SGLang", sglang(1)).Summary.FailuresUnknown)
}

func TestGapsAndTheClientsQueue(t *testing.T) {
	record := func(rate, secondError string, completed int) string {
		return fmt.Sprintf(`{"model_id": "m", "duration": 9, "request_rate": %q, "completed": %d, "p99_itl_ms": 490,
			"ttfts": [1, 1], "itls": [[0.1, 0.2], [0.5]], "queue_times": [0.1, 0.3], "errors": ["", %q]}`, rate, completed, secondError)
	}
	run := readRun(t, "vLLM", record("5", "", 2))
	requireClose(t, []float64{run.Gaps.Quantile(0.5), *run.Summary.ITLP99, *run.Summary.ClientQueueMean}, 0.2, 0.49, 0.2)
	run = readRun(t, "vLLM", record("inf", secret, 1))
	require.Nil(t, run.Gaps, "some are those of a failure")
	require.Nil(t, run.Summary.ClientQueueMean)
}

func TestAIPerfPhasesAreRuns(t *testing.T) {
	row := func(kind, name string, ms int) string {
		return fmt.Sprintf(`{"metadata": {"request_start_ns": %d000000000, "benchmark_phase": %q, "phase_name": %q}, "metrics": {"request_latency": {"value": %d, "unit": "ms"},`+
			`"input_sequence_length": {"value": 64}, "inter_chunk_latency": {"value": [10, 30], "unit": "ms"}}}`+"\n", 1790000000+ms, kind, name, ms)
	}
	runs := readFile(t, "AIPerf", row("warmup", "prime", 1)+row("profiling", "low", 100)+row("profiling", "high", 900)+row("profiling", "low", 300)).Runs
	require.Len(t, runs, 2)
	require.Equal(t, []string{"low", "high"}, []string{runs[0].Phase, runs[1].Phase})
	requireLatencies(t, runs[0], 0.1, 0.3)
	require.Len(t, runs[0].Rows.Requests[parsed.Warmup], 1)
	requireClose(t, []float64{runs[0].Began, runs[1].Work.InputTokens, runs[1].Gaps.Quantile(0.5)}, 1790000100, 64, 0.02)

	whole := readRun(t, "AIPerf", `{"request_latency": {"unit": "ms", "avg": 9}, "request_count": {"avg": 3}, "error_summary": [], "run_info": {"trial": 2}, "input_config": {"phases": [
		{"name": "prime", "kind": "warmup", "concurrency": 1}, {"name": "low", "concurrency": 2}, {"name": "high", "concurrency": 16}]}}`)
	require.Equal(t, map[string]facts.Demand{"low": load(2, 0), "high": load(16, 0)}, whole.PhaseDemands)
	require.False(t, whole.Demand.Stated)
	require.Equal(t, "2", whole.Repeat)
	require.Len(t, whole.Notes, 1)
}

func TestGuideLLMsRateIsThatOfItsWindow(t *testing.T) {
	rate := func(warmup float64) *float64 {
		return readRun(t, "GuideLLM", fmt.Sprintf(`{"benchmarks": [{"type_": "generative_benchmark", "duration": 4, "warmup_duration": %g,
			"metrics": {"request_totals": {"successful": 34}, "requests_per_second": {"successful": {"mean": 8}}}}]}`, warmup)).Summary.RequestsPerS
	}
	require.InDelta(t, 8, *rate(1.5), 0)
	require.Nil(t, rate(0.001))
}
