package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/fixture"
	"stallwatch/internal/report"
)

func factsOf(t *testing.T, files fixture.Files) *facts.Facts {
	a, err := facts.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, facts.Options{})
	require.NoError(t, err)
	return &a.Facts
}

func reportOf(t *testing.T, files fixture.Files) *report.Report {
	r, err := report.New(factsOf(t, files), report.Options{})
	require.NoError(t, err)
	_, err = json.Marshal(r)
	require.NoError(t, err)
	return r
}

func ofRows(t *testing.T, rows ...string) *report.Report {
	return reportOf(t, fixture.Files{"results.jsonl": strings.Join(rows, "")})
}

// run is a deployment's requests on the scenario "s".
func run(deployment string, latencies ...float64) string {
	return fixture.Rows(deployment, "s", 0, nil, latencies...)
}

func steady(deployment string, mean float64) string {
	return run(deployment, fixture.Around(mean, 12)...)
}

func onInstance(deployment string, instance int, latencies ...float64) string {
	return fixture.Rows(deployment, "s", 0, fixture.Row{"instance": instance}, latencies...)
}

func failed(deployment string, latencies ...float64) string {
	return fixture.Rows(deployment, "s", 1000, fixture.Row{"success": false}, latencies...)
}

func TestGroupFigures(t *testing.T) {
	r := ofRows(t, run("P1", 10, 30), fixture.Rows("P1", "s", 20, fixture.Row{"inference_time_s": nil}, 20), failed("P1", 60),
		fixture.Rows("P1", "s", -500, fixture.Row{"warmup": true}, 400))
	require.Equal(t, []int{4, 3, 1, 1}, []int{r.RequestsRecorded, r.Completed, r.Failed, r.Warmup})
	g := r.Groups[0]
	require.InDeltaSlice(t,
		[]float64{20, 20, 29, 18, 2, 40, 0.075, 100, 0.03, 1.2, 0.25},
		[]float64{*g.LatencyMeanS, *g.LatencyP50S, *g.LatencyP95S, *g.InferenceMeanS, *g.ServingGapMeanS, *g.MachineWallS, *g.MachineQPS, *g.ActiveS, *g.ActiveQPS, *g.Concurrency, g.FailureRate}, 1e-9)
}

func TestAMixedHostIsJudgedOnAllItsWork(t *testing.T) {
	r := ofRows(t, run("P1", 10, 10, 10), fixture.Rows("P1", "long", 30, nil, 30, 30, 30),
		onInstance("P5", 0, 15, 15, 15, 15, 15, 15, 15, 15), fixture.Rows("P5", "long", 0, fixture.Row{"instance": 1}, 40, 40, 40))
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
	f := factsOf(t, fixture.Files{"r.jsonl": busy("A") + run("P10_x", 1) + run("Z", 1) +
		fixture.Rows("p1_x", "t", 0, nil, 1) + fixture.Rows("P10_x", "t", 9, nil, 1)})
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
