package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func factsOf(t *testing.T, files testkit.Files) *facts.Facts {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{})
	require.NoError(t, err)
	return &a.Facts
}

func reportOf(t *testing.T, files testkit.Files) *report.Report {
	r, err := report.New(factsOf(t, files), report.Options{})
	require.NoError(t, err)
	_, err = json.Marshal(r)
	require.NoError(t, err)
	return r
}

func ofRows(t *testing.T, rows ...string) *report.Report {
	return reportOf(t, testkit.Files{"results.jsonl": strings.Join(rows, "")})
}

// run is a deployment's requests on the scenario "s".
func run(deployment string, latencies ...float64) string {
	return testkit.Rows(deployment, "s", 0, nil, latencies...)
}

func steady(deployment string, mean float64) string {
	return run(deployment, testkit.Around(mean, 12)...)
}

func onInstance(deployment string, instance int, latencies ...float64) string {
	return testkit.Rows(deployment, "s", 0, testkit.Row{"instance": instance}, latencies...)
}

func failed(deployment string, latencies ...float64) string {
	return testkit.Rows(deployment, "s", 1000, testkit.Row{"success": false}, latencies...)
}

func TestGroupFigures(t *testing.T) {
	r := ofRows(t, run("P1", 10, 30), testkit.Rows("P1", "s", 20, testkit.Row{"inference_time_s": nil}, 20), failed("P1", 60),
		testkit.Rows("P1", "s", -500, testkit.Row{"warmup": true}, 400))
	require.Equal(t, []int{4, 3, 1, 1}, []int{r.RequestsRecorded, r.Completed, r.Failed, r.Warmup})
	g := r.Groups[0]
	require.InDeltaSlice(t,
		[]float64{20, 20, 29, 18, 2, 40, 0.075, 100, 0.03, 1.2, 0.25},
		[]float64{*g.LatencyMeanS, *g.LatencyP50S, *g.LatencyP95S, *g.InferenceMeanS, *g.ServingGapMeanS, *g.MachineWallS, *g.MachineQPS, *g.ActiveS, *g.ActiveQPS, *g.Concurrency, g.FailureRate}, 1e-9)
}

func TestAMixedHostIsJudgedOnAllItsWork(t *testing.T) {
	r := ofRows(t, run("P1", 10, 10, 10), testkit.Rows("P1", "long", 30, nil, 30, 30, 30),
		onInstance("P5", 0, 15, 15, 15, 15, 15, 15, 15, 15), testkit.Rows("P5", "long", 0, testkit.Row{"instance": 1}, 40, 40, 40))
	host := r.Deployments[1]
	require.Equal(t, 2, *host.Instances)
	require.InDelta(t, 11.0/120, *host.ActiveQPS, 1e-9)
	require.InDelta(t, (80.0+90)/120, *host.ThroughputRatio, 1e-9)
	require.Equal(t, "0.667× (share)", r.Comparisons[1].Throughput())
	require.False(t, r.Deployments[0].Mixed)
	require.Nil(t, r.Deployments[0].Instances)
}

func TestClasses(t *testing.T) {
	for want, rows := range map[report.Class]string{
		report.NotSignificant: run("P1", 3) + run("P2", 3.299), report.Secondary: run("P1", 3) + run("P2", 3.3),
		report.Primary: run("P1", 3) + run("P2", 3.6), report.AllFailed: run("P1", 3) + failed("P2", 3), report.Unknown: run("P1", 0) + run("P2", 3),
	} {
		require.Equal(t, want, ofRows(t, rows).Comparisons[0].Classification)
	}
}

func TestBaselines(t *testing.T) {
	busy := func(deployment string) string { return onInstance(deployment, 0, 5) + onInstance(deployment, 1, 5) }
	f := factsOf(t, testkit.Files{"r.jsonl": busy("A") + run("P10_x", 1) + run("Z", 1) +
		testkit.Rows("p1_x", "t", 0, nil, 1) + testkit.Rows("P10_x", "t", 9, nil, 1)})
	for chosen, want := range map[string][]string{"": {"P10_x", "P10_x", "p1_x"}, "A": {"A", "A", "p1_x"}, "p10": {"P10_x", "P10_x", "P10_x"}} {
		r, err := report.New(f, report.Options{Baseline: chosen})
		require.NoError(t, err)
		require.Equal(t, want, []string{r.Comparisons[0].Baseline, r.Comparisons[1].Baseline, r.Comparisons[2].Baseline}, chosen)
	}
	_, err := report.New(f, report.Options{Baseline: "P9"})
	require.EqualError(t, err, `there is no deployment "P9"; the bundle has A, P10_x, Z, p1_x`)

	r, err := report.New(f, report.Options{Scenario: "t"})
	require.NoError(t, err)
	require.Len(t, r.Groups, 2)
	require.EqualValues(t, "t", r.Verdict.Scenario)
}

func TestVerdicts(t *testing.T) {
	for want, rows := range map[string]string{
		"P5 is 34% slower than P1 on s (33% to 35%).":                                                   steady("P1_a", 10) + steady("P2_b", 11.5) + steady("P5_c", 13.4),
		"No slowdown reaches 10%: at worst, P2 is 2.0% slower than P1 on s (1.4% to 2.6%).":             steady("P1", 10) + steady("P2", 10.2),
		"90% of the requests to P3 on s failed, so latency alone cannot show contention.":               run("P1", 10, 10, 10) + run("P3", 10) + failed("P3", 1, 1, 1, 1, 1, 1, 1, 1, 1),
		"Every request to P3 on s failed.":                                                              steady("P1", 10) + failed("P3", 1) + steady("P5", 20),
		"No slowdown of 10% was measured, but one cannot be ruled out: P2 is 5.0% faster than P1 on s.": run("P1", 10) + run("P2", 9.5),
		"P1 completed 2 requests on s in 15.0 s on average, with no other deployment to compare.":       run("P1", 10, 20),
	} {
		require.Equal(t, want, ofRows(t, rows).Verdict.Text)
	}
}
