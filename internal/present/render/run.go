package render

import (
	"fmt"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
)

const maxRunRows = 12

// RunMarkdown is a short comment on a training run that stands alone.
func RunMarkdown(s *goodput.Summary, link Link) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n", escape(s.Verdict()))
	if s.WallTimeS > 0 {
		fmt.Fprintf(&b, "\nStatus: %s. %s\n", s.Status, escape(s.Pace()))
		markdownRows(&b, s.BreakdownTable())
		markdownRows(&b, s.PhaseTable())
	}
	var findings []string
	for _, f := range s.Findings {
		findings = append(findings, f.Text)
	}
	markdownWarnings(&b, findings)
	fmt.Fprintf(&b, "\n[Full run: %s](%s)\n", escape(link.Name), link.URL)
	return b.String()
}

// RunComparisonMarkdown is a short comment on two training runs.
func RunComparisonMarkdown(c *goodput.Comparison, base, head Link, url string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n\n[%s](%s) (head) against [%s](%s) (base).\n", escape(c.Text), escape(head.Name), head.URL, escape(base.Name), base.URL)
	markdownRows(&b, RunCauseRows(c))
	markdownWarnings(&b, c.Caveats)
	fmt.Fprintf(&b, "\n[Full comparison](%s)\n", url)
	return b.String()
}

// RunCauseRows is a header, the whole change, and a row for each of its causes; or nil.
func RunCauseRows(c *goodput.Comparison) [][]string {
	if c.Ratio == nil {
		return nil
	}
	rows := [][]string{
		{"Per " + c.Unit, "Base", "Head", "Change"},
		{"all wall time", figure.Seconds(*c.BaseS), figure.Seconds(*c.HeadS), figure.Added(*c.HeadS - *c.BaseS)},
	}
	for _, cause := range c.Causes {
		rows = append(rows, []string{cause.Words(), figure.Seconds(cause.BaseS), figure.Seconds(cause.HeadS), figure.Added(cause.AddedS)})
	}
	return rows
}

// markdownRows writes a table whose first column is names and whose others are figures.
func markdownRows(b *strings.Builder, rows [][]string) {
	for i, row := range rows[:min(len(rows), maxRunRows+1)] {
		if i == 0 {
			b.WriteString("\n")
		}
		for _, cell := range row {
			fmt.Fprintf(b, "| %s ", escape(cell))
		}
		if b.WriteString("|\n"); i == 0 {
			b.WriteString("|---|" + strings.Repeat("--:|", len(row)-1) + "\n")
		}
	}
	if more := len(rows) - maxRunRows - 1; more > 0 {
		fmt.Fprintf(b, "\nAnd %s.\n", figure.Plural(more, "more row"))
	}
}

func markdownWarnings(b *strings.Builder, texts []string) {
	for i, text := range texts {
		if i == 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(b, "- ⚠ %s\n", escape(text))
	}
}
