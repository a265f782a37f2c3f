package reportdoc_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/testkit"
)

func reportOf(t *testing.T, rows string) *report.Report { return reportWith(t, rows, report.Options{}) }

func reportWith(t *testing.T, rows string, options report.Options) *report.Report {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: testkit.Save(t, "r.jsonl", []byte(rows))}, bundle.Options{})
	require.NoError(t, err)
	r, err := report.New(&a.Facts, options)
	require.NoError(t, err)
	return r
}

func documentOf(r *report.Report) *present.Document {
	return reportdoc.NewReport(r, reportdoc.View{}, "/r/x").Document()
}

func TestNamesStayText(t *testing.T) {
	const name = "=a|b\n<i>[x](http://y) @team _z_ \x1b[2J"
	r := reportOf(t, testkit.Rows("P1", name, 0, nil, 1, 2))
	require.Contains(t, documentOf(r).Markdown(), "| =a\\|b \\<i\\>\\[x\\](http:\u2060//y) @\u2060team \\_z\\_  \\[2J | 1.50 s (baseline) |\n")
	require.NotContains(t, documentOf(r).Text(), "\x1b")

	var table bytes.Buffer
	require.NoError(t, files.Of(r)[0].Write(&table, r, nil))
	require.Contains(t, table.String(), `P1,"'=a|b`)
}

func TestMarkdownStaysShortAndKeepsTheWorst(t *testing.T) {
	var rows strings.Builder
	for d := range 30 {
		for s := range 40 {
			rows.WriteString(testkit.Rows(fmt.Sprint("P", d+1), fmt.Sprint("s", s), 0, nil, float64(100+d*s)))
		}
	}
	document := documentOf(reportOf(t, rows.String()))
	document.Link = present.Link{Text: "Full report: big", URL: "http://localhost/r/x"}
	text := document.Markdown()
	require.Less(t, len(text), 3500)
	require.Contains(t, text, "| s39 | 100 s (baseline) |")
	require.Contains(t, text, "**+1,131%** primary ⚠ |")
	require.Contains(t, text, "Only the largest changes are shown.")
	require.True(t, strings.HasSuffix(text, "[Full report: big](http://localhost/r/x)\n"))
}

func TestAMetricIsOneEntryInTheRegistry(t *testing.T) {
	registered := report.Metrics
	t.Cleanup(func() { report.Metrics = registered })
	report.Metrics = append(slices.Clone(registered), &report.Metric{
		Key: "slowest", Title: "Slowest request", Column: "Slowest", Unit: figure.InSeconds, Uses: report.Compared | report.Followed | report.InGroupTable,
		Value: func(g *report.Group) *float64 { return &g.Summary.Max },
	})
	rows := testkit.Rows("P1", "s", 0, nil, 1, 2, 4) + testkit.Rows("P2", "s", 0, nil, 1, 2, 6)
	r := reportWith(t, rows, report.Options{Metric: "slowest"})

	document := reportdoc.NewReport(r, reportdoc.View{Sort: "-slowest"}, "/r/x").Document()
	require.Contains(t, document.Markdown(), "P2 is 50% slower than P1 on s in slowest request")
	require.Regexp(t, `slowest\n +P2 .* 6.00 s\n +P1 .* 4.00 s\n`, document.Text())
	var table strings.Builder
	require.NoError(t, document.Table("groups").CSV(&table))
	require.Regexp(t, `,Slowest \(s\)\r\nP2,.*,6\r\n`, table.String())
	require.InDelta(t, 6, history.Groups(r)[1].Figures["slowest"], 0)
}

func TestACaveatOfManyComparisonsIsSaidOnce(t *testing.T) {
	for scenarios, where := range map[int]string{2: "P2 on s0, P2 on s1", 5: "P2 on s0 and 4 other comparisons"} {
		var rows strings.Builder
		for s := range scenarios {
			rows.WriteString(testkit.Rows("P1", fmt.Sprint("s", s), 0, nil, 1, 1, 1))
			rows.WriteString(testkit.Rows("P2", fmt.Sprint("s", s), 0, nil, 1))
		}
		text := documentOf(reportOf(t, rows.String())).Text()
		require.Equal(t, 1, strings.Count(text, "P2 has 1 successful request"), text)
		require.Contains(t, text, where)
	}
}
