package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

// stored is a report on facts that have been through the database's encoding.
func stored(t *testing.T, files testkit.Files, options report.Options) (*report.Report, error) {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{})
	require.NoError(t, err)
	packed, err := facts.Pack(a.Facts)
	require.NoError(t, err)
	var f facts.Facts
	require.NoError(t, facts.Unpack(packed, &f))
	return report.New(&f, options)
}

func TestWhichRunsAreGroups(t *testing.T) {
	const (
		rows    = `[{"end_to_end_latency_s": 2, "error_code": null}, {"end_to_end_latency_s": 4, "error_code": null}, {"end_to_end_latency_s": 0, "error_code": 429}]`
		summary = `{"results_end_to_end_latency_s_mean": %v, "results_num_completed_requests": 2, "results_number_errors": 1}`
		passed  = `{"success": true, "started_at_epoch": 1790000000, "finished_at_epoch": 1790000001}` + "\n"
		failed  = `{"success": false, "started_at_epoch": 1790000000, "finished_at_epoch": 1790000001}` + "\n"
	)
	one, two := testkit.VLLM(1, 0.5, true), testkit.VLLM(2, 0.5, true)
	for name, c := range map[string]struct {
		files           testkit.Files
		groups, warning string
	}{
		"appended runs":     {testkit.Files{"P1/a.json": one + two}, "P1 a 6+0", "states no load"},
		"dated files":       {testkit.Files{"P1/a-20260101-120000.json": one, "P1/a-20260102-120000.json": two}, "P1 a 6+0", "states no load"},
		"instances":         {testkit.Files{"P1/instance0/a.json": one, "P1/instance1/a.json": two}, "P1 a 6+0", ""},
		"a copy":            {testkit.Files{"P1/a.json": one, "P1/old/a.json": one}, "P1 a 3+0", "counted once"},
		"a summary alone":   {testkit.Files{"P1/a_summary.json": fmt.Sprintf(summary, 3)}, "P1 a_summary 2+1 summary", ""},
		"rows and summary":  {testkit.Files{"P1/a.json": rows, "P1/a_summary.json": fmt.Sprintf(summary, 3)}, "P1 a 2+1", ""},
		"a renamed summary": {testkit.Files{"P1/a.json": rows, "P1/totals.json": fmt.Sprintf(summary, 3)}, "P1 a 2+1", ""},
		"they disagree":     {testkit.Files{"P1/a.json": rows, "P1/a_summary.json": fmt.Sprintf(summary, 5)}, "P1 a 2+1", "has 5.00 s; the rows were used"},
		"another's summary": {testkit.Files{"P1/a.json": rows, "P1/b_summary.json": fmt.Sprintf(summary, 5)}, "P1 a 2+1, P1 b_summary 2+1 summary", ""},
		"a comment above":   {testkit.Files{"P1/a.jsonl": "# from Monday\n" + one}, "P1 a 3+0", ""},
		"labels": {testkit.Files{"run/x/1.json": one, "run/stallwatch.json": `// ours
			{"labels": [{"path": "x", "deployment": "old", "scenario": "chat"}]}`}, "old chat 3+0", ""},
		"a failed health check": {testkit.Files{"P1/a.json": one, "P1/check.json": failed}, "P1 a 3+0", "health check"},
		"polling until ready":   {testkit.Files{"P1/a.json": one, "P1/wait.jsonl": failed + failed + passed}, "P1 a 3+0", "health check"},
		"a timed health check":  {testkit.Files{"P1/a.json": one, "P1/health.json": `{"success": true, "latency_s": 0.01}`}, "P1 a 3+0", "health check"},
		"requests that failed":  {testkit.Files{"P1/health_qa.jsonl": failed + failed}, "P1 health_qa 0+2", ""},
	} {
		r, err := stored(t, c.files, report.Options{})
		require.NoError(t, err, name)
		var groups []string
		for _, g := range r.Groups {
			groups = append(groups, fmt.Sprintf("%s %s %d+%d%s", g.Deployment, g.Scenario, g.Completed, g.Failed, map[bool]string{true: " summary"}[g.SummaryOnly]))
		}
		require.Equal(t, c.groups, strings.Join(groups, ", "), name)
		if c.warning == "" {
			require.Empty(t, r.Warnings, name)
		} else {
			require.Len(t, r.Warnings, 1, name)
			require.Contains(t, r.Warnings[0].Message, c.warning, name)
		}
	}
}

func TestMetrics(t *testing.T) {
	files := testkit.Files{"P1/chat.json": testkit.VLLM(1, 0.5, true), "P3/chat.json": testkit.VLLM(2, 0.6, true), "P4/chat.json": testkit.VLLM(2, 0.6, false)}
	for metric, want := range map[string]float64{"mean": 5.2 / 3, "p95": 7 / 3.9, "ttft": 2, "tpot": 1.2, "tokens_per_s": 15.6 / 9} {
		r, err := stored(t, files, report.Options{Metric: metric})
		require.NoError(t, err)
		rows, summary := r.Comparisons[0], r.Comparisons[1]
		require.InEpsilon(t, want, *rows.LatencyRatio, 1e-9, metric)
		switch metric {
		case "mean", "p95":
			require.Nil(t, summary.LatencyRatio)
			require.Contains(t, strings.Join(r.Verdict.Details, " "), "no ratio for 1 comparison, such as P4 on chat")
		case "ttft":
			require.InEpsilon(t, *rows.RatioHigh, *summary.RatioHigh, 1e-6, "a summary's deviation gives the rows' interval")
		default:
			require.InEpsilon(t, want, *summary.LatencyRatio, 1e-9, metric)
		}
	}
	_, err := stored(t, testkit.Files{"r.jsonl": `{"latency_s": 1}`}, report.Options{Metric: "ttft"})
	require.ErrorContains(t, err, "no time to first token; its metrics are mean, p50, p95, p99")
}

func TestTheBundlesBaseline(t *testing.T) {
	files := testkit.Files{"P1/a.json": testkit.VLLM(1, 1, true), "P3_x/a.json": testkit.VLLM(2, 1, true), "stallwatch.json": `{"baseline": "p3"}`}
	for chosen, want := range map[string]string{"": "P3_x", "P1": "P1"} {
		r, err := stored(t, files, report.Options{Baseline: chosen})
		require.NoError(t, err)
		require.Equal(t, want, r.Comparisons[0].Baseline)
	}
}

func TestEditedTelemetryAndManifests(t *testing.T) {
	r, err := stored(t, testkit.Files{
		"gpu.csv":     "index, utilization.gpu [%]\r0, 10 %\r0, 30 %\r",
		"train.jsonl": "// made on Monday\n" + strings.Repeat(`{"audio_filepath": "a.wav", "duration": 3}`+"\n", 2),
	}, report.Options{})
	require.NoError(t, err)
	require.Empty(t, r.Warnings)
	require.Equal(t, []int{2, 2, 0}, []int{r.Telemetry[0].Samples, r.Manifests[0].TotalRows, r.Manifests[0].Outside})
	require.NotContains(t, r.Verdict.Text, "train.jsonl")
}
