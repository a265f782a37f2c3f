package compare_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/gate"
	"stallwatch/internal/testkit"
)

func reportOf(t *testing.T, files testkit.Files) *report.Report {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{})
	require.NoError(t, err)
	r, err := report.New(&a.Facts, report.Options{})
	require.NoError(t, err)
	return r
}

func steady(deployment string, mean float64) string {
	return testkit.Rows(deployment, "s", 0, nil, testkit.Around(mean, 12)...)
}

func TestAChangeThatHelped(t *testing.T) {
	c := compare.New(
		reportOf(t, testkit.Files{"a.jsonl": steady("P1", 40) + steady("P2", 40), "P3/r.jsonl": steady("P3", 50), "P3/t.json": testkit.Profile(30, 12, 1, 2), "P3/s.log": "stage=denoise time_s=44\n"}),
		reportOf(t, testkit.Files{"a.jsonl": steady("P1", 40) + steady("P4", 40), "P3/r.jsonl": steady("P3", 42), "P3/t.json": testkit.Profile(30, 4.8, 1, 2), "P3/s.log": "stage=denoise time_s=37\n"}),
		"", nil,
	)
	require.Equal(t, "The head lacks P2 on s, which the base has.", c.Verdict)
	require.Equal(t, "P3 on s got 16% faster, from 50.0 s to 42.0 s (−16.5% to −15.5%).", c.Details[0])
	require.Equal(t, []compare.Outcome{compare.Unchanged, compare.Faster}, []compare.Outcome{c.Groups[0].Outcome, c.Groups[1].Outcome})
	require.Equal(t, "Of the −8.00 s a request, about −7.20 s is communication that compute does not cover. The stage that moved most is denoise, by −7.00 s.", c.Details[1])
	g := c.Groups[1]
	require.Empty(t, g.Caveats)
	require.Equal(t, []report.StageDelta{{Stage: "denoise", AddedS: -7}}, g.Stages)
	require.Equal(t, []report.KernelDelta{{Name: "ncclDevKernel_AllReduce", BaselineCalls: 10, Calls: 10, BaselineUS: 12e5, MeanUS: 4.8e5, AddedUS: -7.2e5}}, g.Kernels)
	require.Equal(t, []report.Class{report.Primary, report.NotSignificant}, []report.Class{c.Ratios[0].BaseClass, c.Ratios[0].HeadClass})
	require.Equal(t, [][]compare.Key{{{Deployment: "P2", Scenario: "s"}}, {{Deployment: "P4", Scenario: "s"}}}, [][]compare.Key{c.OnlyBase, c.OnlyHead})
}

func TestVerdicts(t *testing.T) {
	base := reportOf(t, testkit.Files{"r.jsonl": steady("P1", 10) + steady("P3", 20)})
	same := steady("P3", 20)
	for want, rows := range map[string]string{
		"P1 on s got 10% slower":                                               steady("P1", 11) + steady("P3", 10),
		"P1 on s now fails 50% of its requests":                                testkit.Rows("P1", "s", 0, nil, 5) + testkit.Rows("P1", "s", 5, testkit.Row{"success": false}, 5) + same,
		"P1 on s went from 10.0 s to 5.00 s (−50.0% in mean latency), with no": testkit.Rows("P1", "s", 0, nil, 5) + same,
		"No change is certain":                                                 testkit.Rows("P1", "s", 0, nil, 5, 12, 9) + same,
		"No group's mean latency changed":                                      steady("P1", 10.01) + same,
		"no group in common":                                                   steady("P9", 10),
	} {
		require.Contains(t, compare.New(base, reportOf(t, testkit.Files{"r.jsonl": rows}), "", nil).Verdict, want)
	}
}

func failing(deployment string, count int) string {
	return testkit.Rows(deployment, "s", 500, testkit.Row{"success": false}, testkit.Around(10, count)...)
}

func between(t *testing.T, base, head string, noise compare.Noise) *compare.Result {
	return compare.New(reportOf(t, testkit.Files{"r.jsonl": base}), reportOf(t, testkit.Files{"r.jsonl": head}), "", noise)
}

func TestTheWorstNewsLeads(t *testing.T) {
	changes := []struct{ base, head, says string }{
		{steady("P1", 10), steady("P1", 10) + failing("P1", 4), "P1 on s now fails 25% of its requests"},
		{steady("P2", 10), "", "The head lacks P2 on s"},
		{steady("P3", 10), steady("P3", 25), "P3 on s got 150% slower"},
		{steady("P4", 50), testkit.Rows("P4", "s", 0, nil, 50, 52, 51, 150, 154), "P4 on s may have got 83% slower"},
		{failing("P5", 12), steady("P5", 10), "P5 on s no longer fails"},
		{steady("P6", 10), steady("P6", 5), "P6 on s got 50% faster"},
	}
	for first, want := range changes {
		var base, head string
		for _, change := range changes[first:] {
			base += change.base
			head += change.head
		}
		result := between(t, base, head, nil)
		require.True(t, strings.HasPrefix(result.Verdict, want.says), result.Verdict)
		if first+1 < len(changes) {
			require.Contains(t, strings.Join(result.Details, " "), changes[first+1].says)
		}
	}
	small := between(t, steady("P3", 10)+changes[3].base, steady("P3", 10.3)+changes[3].head, nil)
	require.Regexp(t, `^P3 on s got 3.0% slower.* P4 on s may have got 83% slower`, small.Verdict)
}

func TestFivePointsMoreFailuresAreFailing(t *testing.T) {
	forty := func(failed int) string {
		return testkit.Rows("P1", "s", 0, nil, testkit.Around(10, 40-failed)...) + failing("P1", failed)
	}
	require.Equal(t, compare.Failing, between(t, forty(4), forty(6), nil).Groups[0].Outcome)
	require.Equal(t, compare.Unchanged, between(t, forty(4), forty(5), nil).Groups[0].Outcome)
}

func TestMoreLoadIsAQueueOnlyWithoutMoreThroughput(t *testing.T) {
	hasQueue := func(latency float64) bool {
		busy := strings.Repeat(steady("P3", latency), 4)
		return slices.ContainsFunc(between(t, steady("P3", 1), busy, nil).Groups[0].Caveats, func(c report.Caveat) bool { return c.Kind == "queueing" })
	}
	require.False(t, hasQueue(1.1))
	require.True(t, hasQueue(4))
}

func TestSingleRunsUseTheNoiseOfTheirHistory(t *testing.T) {
	alone := between(t, steady("P1", 10), steady("P1", 11.4), nil)
	require.Equal(t, compare.Slower, alone.Groups[0].Outcome)
	require.Contains(t, strings.Join(alone.Details, " "), "cannot tell a change from noise between runs")

	known := between(t, steady("P1", 10), steady("P1", 11.4), compare.Noise{{Deployment: "P1", Scenario: "s"}: {Deviation: 0.06, Freedom: 20, Source: "nightly"}})
	g := known.Groups[0]
	require.Equal(t, compare.Unclear, g.Outcome)
	// Student's t is 2.086 at 20 degrees of freedom.
	require.InEpsilon(t, 1.14*math.Exp(-2.086*0.06*math.Sqrt2), *g.RatioLow, 1e-4)
	require.Equal(t, "The interval allows for the noise between runs, which is 6.0% in the history of nightly.", known.Details[1])
}

func judged(t *testing.T, base, head testkit.Files, noise compare.Noise) gate.Result {
	side := func(files testkit.Files) compare.Side {
		a, err := bundle.Collect(t.Context(), archive.Source{Path: files.Folder(t)}, bundle.Options{})
		require.NoError(t, err)
		return compare.Side{Facts: &a.Facts}
	}
	result, err := compare.Request{FailOver: "10", Noise: func(*report.Metric) (compare.Noise, error) { return noise, nil }}.Run(side(base), side(head))
	require.NoError(t, err)
	return *result.Gate
}

func TestAGateThatPassesTellsOfItsDoubts(t *testing.T) {
	many := func(count, failed int) testkit.Files {
		return testkit.Files{"r.jsonl": testkit.Rows("P1", "s", 0, nil, testkit.Around(10, count)...) + failing("P1", failed)}
	}
	for want, head := range map[string]testkit.Files{
		"includes no change":         {"r.jsonl": testkit.Rows("P1", "s", 0, nil, 9, 27)},
		"pools 2 runs":               {"run1/r.jsonl": steady("P1", 10), "run2/r.jsonl": steady("P1", 11.8)},
		"now fails 6.0%":             many(94, 6),
		"has 4 requests in the head": many(4, 0),
	} {
		result := judged(t, many(98, 2), head, nil)
		require.Equal(t, gate.Passed, result.ExitCode, want)
		require.Contains(t, result.Reasons[0], want)
	}
	require.Empty(t, judged(t, many(98, 2), many(97, 3), nil).Reasons)
}

func TestAGateIsNotJudgedOnABadBaseOrWithLostResults(t *testing.T) {
	of := func(mean float64) testkit.Files { return testkit.Files{"a/r.jsonl": steady("P1", mean)} }
	badNight := compare.Noise{{Deployment: "P1", Scenario: "s"}: {Deviation: 0.02, Freedom: 8, Usual: new(10.0)}}
	require.Equal(t, gate.Passed, judged(t, of(14), of(10.2), badNight).ExitCode)
	hidden := judged(t, of(14), of(13), badNight)
	require.Equal(t, gate.Unjudged, hidden.ExitCode)
	require.Contains(t, hidden.Reasons[0], "against a usual 10.0 s. Against that, the head is +30.0%")

	crashed := of(10)
	crashed["b/r.jsonl"] = "Traceback (most recent call last):\n"
	require.Equal(t, gate.Unjudged, judged(t, of(10), crashed, nil).ExitCode)
}
