package reportdoc_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func reportOf(t *testing.T, rows string) *report.Report {
	a, err := bundle.Collect(t.Context(), archive.Source{Path: testkit.Save(t, "r.jsonl", []byte(rows))}, bundle.Options{})
	require.NoError(t, err)
	r, err := report.New(&a.Facts, report.Options{})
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
