package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func served(concurrency int, latency float64) string {
	return testkit.Served(concurrency, latency, nil)
}

func viewOf(t *testing.T, files testkit.Files, options report.Options) *report.Report {
	r, err := stored(t, files, options)
	require.NoError(t, err)
	return r
}

func groupList(r *report.Report) string {
	var groups []string
	for _, g := range r.Groups {
		groups = append(groups, fmt.Sprintf("%s/%s×%d", g.Deployment, g.Scenario, len(g.Runs)))
	}
	return strings.Join(groups, " ")
}

func ratioList(r *report.Report) string {
	var ratios []string
	for _, c := range r.Comparisons {
		ratios = append(ratios, fmt.Sprintf("%s/%s on %s %.2f", c.Deployment, c.Baseline, c.Head.Title, *c.LatencyRatio))
	}
	return strings.Join(ratios, "; ")
}

func TestNamesFromPaths(t *testing.T) {
	a, b, c := served(4, 1), served(4, 1.1), served(4, 1.2)
	sglang := func(latency float64) string {
		return testkit.Served(4, latency, testkit.Row{"model_id": nil, "mean_e2e_latency_ms": 1000 * latency, "total_output_tokens_retokenized": 1})
	}
	for want, files := range map[string]testkit.Files{
		"v1/tts_16×1 v2/tts_16×1":                     {"v1/tts_16_20260105-101500.json": a, "v2/tts_16-20260106-091000.json": b},
		"v1/sglang_9_1024_512×1 v2/random_1024_512×1": {"v1/sglang_0105_9_1024_512.jsonl": sglang(1), "v2/random_1024_512.jsonl": sglang(2)},
		"b1/chat×1 b2/chat×1":                         {"ci/b1/results/chat.json": a, "ci/b2/results/chat.json": b},
		"results/chat×1":                              {"results/node0/chat.json": a, "results/node1/chat.json": b},
		"P1/chat×3":                                   {"P1/run1/chat.json": a, "P1/trial_2/chat.json": b, "P1/run=3/chat.json": c},
		"tp1/default×2":                               {"tp1/run=0.json": a, "tp1/run=1.json": b},
		"default/chat×2":                              {"chat.json": a + b},
		"1/chat×1 2/chat×1":                           {"1/chat.json": a, "2/chat.json": b},
		"default/a×1 default/a#2×1":                   {"c2/a.json": served(2, 1), "c16/a.json": served(16, 1)},
		"tp2/a×1 tp2/a#2×1 tp4/a×1":                   {"tp2_c2/a.json": served(2, 1), "tp2_c16/a.json": served(16, 1), "tp4/a.json": served(16, 2)},
		"sgl/a×1 sgl/a#2×1 vllm/a×1 vllm/a#2×1":       {"sgl/c2/a.json": served(2, 1), "sgl/c8/a.json": served(8, 1), "vllm/c2/a.json": served(2, 2), "vllm/c8/a.json": served(8, 2)},
		"c2/a×1 c3/a×1":                               {"c2/a.json": served(2, 1), "c3/a.json": served(16, 1)},
		"P1/a×1 P2/a×1":                               {"P1/a.json": served(1, 1), "P2/a.json": served(2, 1)},
	} {
		require.Equal(t, want, groupList(viewOf(t, files, report.Options{})))
	}
}

func TestTheBaselineMakesARepeatAName(t *testing.T) {
	for _, files := range []testkit.Files{
		{"run1/chat.json": served(4, 1), "run2/chat.json": served(4, 2)},
		{"run1.json": served(4, 1), "run2.json": served(4, 2)},
	} {
		a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{Baseline: "run1"})
		require.NoError(t, err)
		r, err := report.New(&a.Facts, report.Options{Baseline: "run1"})
		require.NoError(t, err)
		require.Regexp(t, `^run2/run1 on \w+ 2.00$`, ratioList(r))
	}
}

var sweeps = testkit.Files{
	"P1/chat.json": served(1, 1) + served(4, 1.25) + served(16, 4),
	"P3/chat.json": served(16, 5) + served(4, 1.6) + served(32, 11),
	"P4/chat.json": served(32, 22),
}

func TestASweepIsPairedByLoad(t *testing.T) {
	r := viewOf(t, sweeps, report.Options{})
	require.Equal(t, "P3/P1 on chat at concurrency 4 1.28; P3/P1 on chat at concurrency 16 1.25; P4/P3 on chat at concurrency 32 2.00", ratioList(r))
	require.Equal(t, "P1/chat×1 P1/chat#2×1 P1/chat#3×1 P3/chat#2×1 P3/chat#3×1 P3/chat#4×1 P4/chat#4×1", groupList(r))
	require.Equal(t, 4.0, *r.Comparisons[0].Load.Concurrency)
	require.Nil(t, r.Comparisons[0].Load.Rate)
	require.Contains(t, r.Verdict.Details, "Not compared, for lack of a counterpart: P1 on chat at concurrency 1.")
	require.NotContains(t, r.Verdict.Text+strings.Join(r.Verdict.Details, ""), "#")
}

func TestCapacityLiesBetweenTwoLoads(t *testing.T) {
	files := testkit.Files{"P1/chat.json": sweeps["P1/chat.json"], "P3/chat.json": sweeps["P3/chat.json"]}
	require.Nil(t, viewOf(t, files, report.Options{}).Curves[0].Points[0].MeetsSLO)

	r := viewOf(t, files, report.Options{SLO: "p99<2s, mean <= 1600ms"})
	require.Equal(t, "P3 serves 2.50 requests/s within your bound, P1 3.20.", r.Verdict.Text)
	require.Contains(t, r.Verdict.Details, "The capacity of P1 is between 3.20 requests/s (at concurrency 4), which met the bound, and 4.00 requests/s (at concurrency 16), which missed it.")
	p3 := r.Curves[1]
	require.Equal(t, []any{4.0, true, 16.0, false}, []any{*p3.Points[0].Load.Concurrency, *p3.Points[0].MeetsSLO, *p3.Points[1].Load.Concurrency, *p3.Points[1].MeetsSLO})
	require.InDeltaSlice(t, []float64{2.5, 3.2}, []float64{*p3.CapacityQPS, *p3.MissedQPS}, 1e-9)
	require.EqualValues(t, 0, r.ExitCode)

	r = viewOf(t, files, report.Options{SLO: "mean<1.1s"})
	require.Equal(t, []string{"P3 on chat meets the bound at no load."}, r.Gate.Reasons)
	require.EqualValues(t, 3, r.ExitCode)

	failing := testkit.Files{"a.json": served(1, 1) + testkit.Served(4, 1, testkit.Row{"completed": 99, "failed": 1})}
	require.InDelta(t, 1, *viewOf(t, failing, report.Options{SLO: "mean<2s"}).Curves[0].CapacityQPS, 1e-9)

	for _, bad := range []string{"p99", "p99<2", "speed<2s", "ttft<1s", "tokens_per_s>3ms"} {
		_, err := stored(t, files, report.Options{SLO: bad})
		require.Error(t, err, bad)
	}
}

func TestCurvesJoinFilesThatAreNamedForTheirLoad(t *testing.T) {
	long := testkit.Row{"total_output_tokens": 90000}
	r := viewOf(t, testkit.Files{
		"chat_c8.json": served(8, 2), "chat_c2.json": served(2, 1), "chat_c32.json": served(32, 6),
		"low.json": testkit.Served(1, 9, long), "high.json": testkit.Served(64, 90, long),
	}, report.Options{})
	require.Len(t, r.Curves, 2)
	require.Equal(t, []string{"chat", "chat_c2", "chat_c32"}, []string{r.Curves[0].Work, r.Curves[0].Points[0].Scenario, r.Curves[0].Points[2].Scenario})
	require.Equal(t, []string{"m, 50 in, 900 out", "low"}, []string{r.Curves[1].Work, r.Curves[1].Points[0].Scenario})
}

func TestTheIntervalComesFromRepeats(t *testing.T) {
	rows := func(deployment string, means ...float64) (text string) {
		for i, mean := range means {
			text += testkit.Rows(deployment, "s", float64(1000*i), testkit.Row{"repeat": i}, testkit.Around(mean, 12)...)
		}
		return text
	}
	c := ofRows(t, rows("P1", 9, 11), rows("P2", 9, 11, 13)).Comparisons[0]
	// u = 2/(2·10²), v = 4/(3·11²), and t(0.975, 2) = 4.303
	require.InEpsilonSlice(t, []float64{1.1, 0.5895, 2.0526}, []float64{*c.LatencyRatio, *c.RatioLow, *c.RatioHigh}, 1e-3)
	require.Equal(t, []string{"The interval is from the spread between runs: 3 of P2 and 2 of P1."}, c.Notes)
	require.InDelta(t, 12*33, *c.Head.MachineWallS, 1, "the pauses between repeats are no wall time")

	c = ofRows(t, rows("P1", 10), rows("P2", 10.2)).Comparisons[0]
	require.Empty(t, c.Caveats)
	require.Equal(t, []string{"With one run a side, the spread between runs is unknown."}, c.Notes)

	files := testkit.Files{"P1/a.json": served(4, 1) + served(4, 1.02), "P2/a.json": served(4, 2) + served(4, 2.04)}
	c = viewOf(t, files, report.Options{Metric: "p99"}).Comparisons[0]
	require.InEpsilon(t, 2, *c.LatencyRatio, 1e-9)
	require.Greater(t, *c.RatioLow, 1.8)
	require.InEpsilon(t, 400/1.01, *c.Base.OutputTokensPerS, 1e-3, "repeats do not add up as instances do")
}

func TestCaveatsOfUnlikeRuns(t *testing.T) {
	dated := func(clock string) string { return testkit.Served(4, 1, testkit.Row{"date": "20260105-" + clock}) }
	for kind, c := range map[string]struct {
		head     testkit.Files
		headline string
	}{
		"different_work": {testkit.Files{"P2/a.json": testkit.Served(4, 1, testkit.Row{"total_output_tokens": 5000, "model_id": "n"})},
			"P2 and P1 did different work on a, so their times cannot be compared: the model is n against m, and answers average 50 tokens against 100."},
		"different_load": {testkit.Files{"P2/a.json": served(2, 1)}, "but at concurrency 2 against concurrency 4"},
		"not_concurrent": {testkit.Files{"P2/instance0/a.json": dated("100000"), "P2/instance1/a.json": dated("110000")}, "did not run together"},
		"worse_tail":     {testkit.Files{"P2/a.json": testkit.Served(4, 1, testkit.Row{"p99_itl_ms": 70})}, "its p99 gap between tokens is 70.0 ms, up from 10.0 ms."},
	} {
		c.head["P1/a.json"] = served(4, 1)
		r := viewOf(t, c.head, report.Options{})
		require.Len(t, r.Verdict.Caveats, 1, kind)
		require.Equal(t, kind, r.Verdict.Caveats[0].Kind)
		require.Contains(t, r.Verdict.Text, c.headline)
	}
	for clock, want := range map[string]float64{"100000": 2, "110000": 1} {
		r := viewOf(t, testkit.Files{"P1/a.json": served(4, 1), "P2/instance0/a.json": dated("100000"), "P2/instance1/a.json": dated(clock)}, report.Options{})
		require.InDeltaSlice(t, []float64{want, 400 * want}, []float64{*r.Comparisons[0].ThroughputRatio, *r.Groups[1].OutputTokensPerS}, 1e-6)
	}
}

func TestAReplacedBaselineIsNamed(t *testing.T) {
	rows := func(deployment, scenario string, start, mean float64) string {
		return testkit.Rows(deployment, scenario, start, nil, testkit.Around(mean, 12)...)
	}
	files := testkit.Files{"r.jsonl": rows("P1", "a", 0, 10) + rows("P1", "b", 500, 10) + rows("P3", "a", 0, 12) + rows("P5", "a", 0, 13) + rows("P5", "b", 500, 15)}
	r := viewOf(t, files, report.Options{Baseline: "P3", Scenario: "b"})
	require.Contains(t, r.Verdict.Details, "The chosen baseline, P3, did not run b, so P1 stands in for it there.")
	require.NotContains(t, strings.Join(r.Verdict.Details, ""), "throughput")
}

func TestAGateNeverPassesBlind(t *testing.T) {
	same, slow := served(4, 1), served(4, 1.5)
	uncounted := func(completed int) string {
		return testkit.Served(4, 1, testkit.Row{"model_id": nil, "num_prompts": nil, "failed": nil, "completed": completed, "mean_e2e_latency_ms": 1000, "total_input_tokens": nil, "total_output_tokens": nil})
	}
	oneFailed := testkit.Served(4, 1, testkit.Row{"completed": 99, "failed": 1})
	for _, c := range []struct {
		files     testkit.Files
		maxFailed string
		exit      int
		reason    string
	}{
		{testkit.Files{"P1/a.json": same, "P2/a.json": same}, "", 0, ""},
		{testkit.Files{"main/a.json": same, "feature/a.json": slow}, "", 3, "feature is 50% slower than main"},
		{testkit.Files{"kite/a.json": slow, "lamp/a.json": same}, "", 4, "Against lamp, kite on a is 50% slower"},
		{testkit.Files{"a/a.json": served(4, 1.15), "b/a.json": same, "c/a.json": served(4, 1.3)}, "", 4, "Against b, c on a is 30% slower"},
		{testkit.Files{"kite/a.json": served(4, 1.1), "lamp/a.json": same}, "", 0, ""},
		{testkit.Files{"P1/a.json": same}, "", 4, "Nothing was compared"},
		{testkit.Files{"P1/a.json": same, "P2/b.json": same}, "", 4, "Nothing was compared"},
		{testkit.Files{"P1/a.json": same, "P2/a.json": testkit.Served(4, 1, testkit.Row{"mean_e2el_ms": nil})}, "", 4, "the files of P2 give no mean latency"},
		{testkit.Files{"P1/a.json": same, "P2/a.json": testkit.Served(4, 0.5, testkit.Row{"total_output_tokens": 5000})}, "", 4, "answers average 50 tokens"},
		{testkit.Files{"P1/a.json": same, "P2/a.json": same, "P5_x/out.xml": "<a/>"}, "", 4, "from the folder P5_x"},
		{testkit.Files{"P1/a.jsonl": uncounted(1000), "P2/a.jsonl": uncounted(100)}, "", 4, "does not count failures"},
		{testkit.Files{"P1/a.json": oneFailed, "P2/a.json": same}, "", 1, "1 of 100 requests to P1 on a failed."},
		{testkit.Files{"P1/a.json": oneFailed, "P2/a.json": same}, "1", 0, ""},
	} {
		r := viewOf(t, c.files, report.Options{FailOn: "primary", MaxFailed: c.maxFailed})
		require.EqualValues(t, c.exit, r.ExitCode, c.files)
		require.Contains(t, strings.Join(r.Gate.Reasons, " "), c.reason)
		require.Contains(t, r.Gate.Text, "a slowdown of 20% (primary) in mean latency")
	}
}

func TestTheHeadlineSaysWhatToMend(t *testing.T) {
	for want, files := range map[string]testkit.Files{
		"P1 has chat, and P2 has result. If that is the same work":              {"P1/chat.json": served(4, 1), "P2/result.json": served(4, 1)},
		"P1 has concurrency 1 and concurrency 2, and P2 has concurrency 4. Run": {"P1/a.json": served(1, 1) + served(2, 1), "P2/a.json": served(4, 1)},
		"No request was read from P3.":                                          {"P1/a.json": served(4, 1), "P2/a.json": served(4, 1), "P3/a.xml": "<a/>"},
		"Not read: P1/more.csv.":                                                {"P1/a.json": served(4, 1), "P1/more.csv": "id,latency_s\n1,2\n"},
	} {
		require.Contains(t, viewOf(t, files, report.Options{}).Verdict.Text, want)
	}
}

func TestACertainSlowdownIsNotCalledInconclusive(t *testing.T) {
	caveat := ofRows(t, run("P1", 9.5, 10, 10.5, 10), run("P2", 11.5, 12, 12.9, 12.4)).Verdict.Caveats[0]
	require.Equal(t, []string{"inconclusive", "class in doubt"}, []string{caveat.Kind, caveat.Word()})
	require.Contains(t, caveat.Text, "The slowdown is certain")
}

func TestWhatIsWrittenTwiceOrIsWarmUpIsNoRun(t *testing.T) {
	numbered := func(n int, latency float64) string { return testkit.Served(4, latency, testkit.Row{"run_number": n}) }
	summary := "[" + numbered(0, 1) + "," + numbered(1, 1.1) + "]"
	r := viewOf(t, testkit.Files{"a/run=0.json": numbered(0, 1), "a/run=1.json": numbered(1, 1.1), "a/warmup.json": numbered(-1, 9), "a/summary.json": summary}, report.Options{})
	require.Equal(t, "a/default×2", groupList(r))
	var why []report.Label
	for _, source := range r.Sources {
		why = append(why, source.LeftOut)
	}
	require.Equal(t, []report.Label{"", "", "it tells of the same run as a/run=0.json", "it tells of the same run as a/run=1.json", "the tool marks it as warm-up"}, why)
	require.Equal(t, "a/summary×2", groupList(viewOf(t, testkit.Files{"a/summary.json": summary}, report.Options{})))
}

func TestBeforeAndAfterAreNotPooledInSilence(t *testing.T) {
	under := func(one, other string) testkit.Files {
		return testkit.Files{
			one + "/P1/chat.json": served(4, 1), one + "/P2/chat.json": served(4, 1.01),
			other + "/P1/chat.json": served(4, 2), other + "/P2/chat.json": served(4, 2.01),
		}
	}
	change := viewOf(t, under("base", "head"), report.Options{FailOn: "primary"})
	require.EqualValues(t, 4, change.ExitCode)
	require.Contains(t, change.Verdict.Text, "base/P1 and head/P1 were pooled")

	days := viewOf(t, under("monday", "tuesday"), report.Options{FailOn: "primary"})
	require.EqualValues(t, 0, days.ExitCode)
	require.Contains(t, strings.Join(days.Verdict.Details, " "), "monday/P1 and tuesday/P1 were pooled")
}

func TestAFixedRateIsNoQueue(t *testing.T) {
	atRate := func(latency float64) string {
		starts, latencies := make([]float64, 100), make([]float64, 100)
		for i := range starts {
			starts[i] = 50 + float64(i)/10
			latencies[i] = latency
		}
		return testkit.Served(4, latency, testkit.Row{"max_concurrency": nil, "request_rate": 10, "start_times": starts, "latencies": latencies})
	}
	r := viewOf(t, testkit.Files{"P1/chat.json": atRate(0.3), "P2/chat.json": atRate(0.6)}, report.Options{})
	require.Greater(t, *r.Groups[1].Concurrency, 1.8**r.Groups[0].Concurrency)
	require.False(t, r.Comparisons[0].Has("queueing"))
}
