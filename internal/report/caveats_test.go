package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func caveats(r *report.Report) map[string]string {
	texts := map[string]string{}
	for _, c := range r.Comparisons[0].Caveats {
		texts[c.Kind] = c.Text
	}
	return texts
}

func TestCaveats(t *testing.T) {
	var queue, coldPair string
	for i := range 4 {
		queue += onInstance("P3", 0, 30*float64(i+1))
		coldPair += onInstance("P3", i, 50, 13, 13, 13)
	}
	for _, c := range []struct{ kind, says, rows string }{
		{"few_requests", "P3 has 2 successful requests", steady("P1", 10) + run("P3", 13, 13)},
		{"failures", "(75%) after about 600 s, like timeouts, so the ratio is a lower bound", run("P1", 400, 400, 400) + run("P3", 590) + failed("P3", 600, 600, 600)},
		{"cold_start", "the ratio is 1.30", run("P1", 40, 10, 10) + run("P3", 13, 13, 13)},
		{"cold_start", "4 opening requests to P3", steady("P1", 10) + coldPair},
		{"queueing", "Instance 0 of P3 had 2.50 requests in flight", run("P1", 30) + queue},
		{"slow_instance", "Instance 3 of P3 is 35% slower", run("P1", 10) + onInstance("P3", 0, 10) + onInstance("P3", 1, 10) + onInstance("P3", 2, 10) + onInstance("P3", 3, 13.5)},
		{"queueing", "Instance 0 of P3 had 1.75 requests in flight", run("P1", 10) + testkit.Rows("P1", "t", 10, nil, 30) + onInstance("P3", 0, 40) + testkit.Rows("P3", "t", 0, testkit.Row{"instance": 0}, 30)},
		{"faster", "50% less time", steady("P1", 20) + steady("P3", 10)},
		{"inconclusive", "from not significant to primary", run("P1", 9, 11, 10, 12, 8) + run("P3", 10, 13, 11, 14, 9.5)},
	} {
		require.Contains(t, caveats(ofRows(t, c.rows))[c.kind], c.says)
	}
}

func TestCleanComparisonsHaveNoCaveat(t *testing.T) {
	var four, batched string
	for i := range 4 {
		four += onInstance("P3", i, testkit.Around(13+0.2*float64(i), 12)...)
		batched += onInstance("P3", 0, testkit.Around(13, 12)...)
	}
	for name, rows := range map[string]string{
		"four instances":         four,
		"batching that pays":     batched,
		"one noisy request each": onInstance("P3", 0, 23) + onInstance("P3", 1, 24) + onInstance("P3", 2, 26.5) + onInstance("P3", 3, 30),
		"one failure in many":    run("P3", testkit.Around(13, 200)...) + failed("P3", 1),
		"a first that is lost":   run("P3", append([]float64{30}, testkit.Around(13, 2000)...)...),
	} {
		require.Empty(t, caveats(ofRows(t, steady("P1", 10), rows)), name)
	}
}

func TestBaselineRunsThatDisagree(t *testing.T) {
	r := reportOf(t, testkit.Files{
		"a.jsonl": run("P1", testkit.Around(8, 400)...), "b.jsonl": testkit.Rows("P1", "s", 9000, nil, testkit.Around(12, 400)...), "c.jsonl": steady("P3", 13),
	})
	require.Contains(t, caveats(r)["inconclusive"], "differ by 50% (a.jsonl and b.jsonl)")
}

func withLogs(t *testing.T, baseLatency, headLatency float64, base, head string) *report.Report {
	return reportOf(t, testkit.Files{
		"P1/results.jsonl": steady("P1", baseLatency), "P1/server.log": strings.Repeat(base, 12),
		"P3/results.jsonl": steady("P3", headLatency), "P3/server.log": strings.Repeat(head, 12),
	})
}

func TestStagesAreNotAddedUpBlindly(t *testing.T) {
	// Two ranks, a nested stage and a total add up to 240 s, but cover 30 s of 100.
	var nested string
	for _, rank := range []string{"(Worker_TP0) ", "(Worker_TP1) "} {
		for _, stage := range []string{"XPipeline.vae.decode took 29s", "XPipeline.decode took 30s", "XPipeline.forward took 61s"} {
			nested += rank + "[DiffusionPipelineProfiler] " + stage + "\n"
		}
	}
	r := withLogs(t, 100, 130, nested, nested)
	require.Contains(t, caveats(r)["unexplained"], "cover 30.0 s of its 100 s, which leaves 70% unexplained")
	require.Equal(t, "XPipeline.vae.decode (within XPipeline.decode)", r.Stages[0].Title())
	require.Len(t, r.Comparisons[0].Stages, 2)
	require.NotContains(t, r.Verdict.Details[0], "grew most")

	// A stage that runs on each of 50 steps covers the request.
	steps := strings.Repeat("[Profile] Rank 0 - Level1_Log infer_main cost 1.9 seconds\n", 50)
	require.Empty(t, caveats(withLogs(t, 100, 101, steps, steps)))
}

func TestStageDifferences(t *testing.T) {
	r := withLogs(t, 11, 15, "stage=denoise time_s=9\nstage=decode time_s=1\n", "stage=denoise time_s=12\nstage=decode time_s=1.5\nstage=new time_s=1\n")
	require.Equal(t, []report.StageDelta{{Stage: "denoise", AddedS: 3}, {Stage: "decode", AddedS: 0.5}}, r.Comparisons[0].Stages)
	require.Contains(t, r.Verdict.Details[0], "denoise grew most, by 3.00 s")

	r = withLogs(t, 11, 11, "stage=denoise time_s=10\nstage=decode time_s=1\n", "stage=denoise time_s=9\nstage=decode time_s=2\n")
	require.Contains(t, r.Comparisons[0].StageNote, "1.00 s moved between denoise and decode")

	r = withLogs(t, 11, 11, "stage=denoise time_s=10\n", "")
	require.EqualValues(t, "No stage timings could be attributed to P3 on s.", r.Comparisons[0].StageNote)
}

func TestEachRunMayStartCold(t *testing.T) {
	r := reportOf(t, testkit.Files{"a.jsonl": run("P1", 40, 10, 10, 10), "b.jsonl": testkit.Rows("P1", "s", 9000, nil, 40, 10, 10, 10), "c.jsonl": run("P3", 13, 13, 13)})
	require.Contains(t, caveats(r)["cold_start"], "the ratio is 1.30")
	require.Regexp(t, `26% faster than P1 on s \(\d+% faster to \d+% slower\)`, r.Verdict.Text)
}

func TestAStageLongerThanItsRequestIsNotBlamed(t *testing.T) {
	r := withLogs(t, 10, 13, "stage=denoise time_s=9\n", "stage=denoise time_s=30\n")
	require.Contains(t, r.Comparisons[0].StageNote, "other work too")
	require.NotContains(t, r.Verdict.Details[0], "grew most")
}
