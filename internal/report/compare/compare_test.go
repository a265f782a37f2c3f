package compare_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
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
	require.Equal(t, "P3 on s got 16% faster, from 50.0 s to 42.0 s (−16.5% to −15.5%).", c.Verdict)
	require.Equal(t, []compare.Outcome{compare.Unchanged, compare.Faster}, []compare.Outcome{c.Groups[0].Outcome, c.Groups[1].Outcome})
	g := c.Groups[1]
	require.Empty(t, g.Caveats)
	require.Equal(t, []report.StageDelta{{Stage: "denoise", AddedS: -7}}, g.Stages)
	require.Equal(t, []report.KernelDelta{{Name: "ncclDevKernel_AllReduce", BaselineCalls: 10, Calls: 10, BaselineUS: 12e5, MeanUS: 4.8e5, AddedUS: -7.2e5}}, g.Kernels)
	require.Equal(t, []report.Class{report.Primary, report.NotSignificant}, []report.Class{c.Ratios[0].BaseClass, c.Ratios[0].HeadClass})
	require.Equal(t, [][]compare.Key{{{Deployment: "P2", Scenario: "s"}}, {{Deployment: "P4", Scenario: "s"}}}, [][]compare.Key{c.OnlyBase, c.OnlyHead})
}

func TestVerdicts(t *testing.T) {
	base := reportOf(t, testkit.Files{"r.jsonl": steady("P1", 10) + steady("P3", 20)})
	for want, rows := range map[string]string{
		"P1 on s got 10% slower":                                               steady("P1", 11) + steady("P3", 10),
		"P1 on s now fails 50% of its requests":                                testkit.Rows("P1", "s", 0, nil, 5) + testkit.Rows("P1", "s", 5, testkit.Row{"success": false}, 5),
		"P1 on s went from 10.0 s to 5.00 s (−50.0% in mean latency), with no": testkit.Rows("P1", "s", 0, nil, 5),
		"No change is certain":                                                 testkit.Rows("P1", "s", 0, nil, 5, 12, 9),
		"No group's mean latency changed":                                      steady("P1", 10.01),
		"no group in common":                                                   steady("P9", 10),
	} {
		require.Contains(t, compare.New(base, reportOf(t, testkit.Files{"r.jsonl": rows}), "", nil).Verdict, want)
	}
}
