package render

import (
	"fmt"
	"regexp"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// A review comment has room for this much. The link has the rest.
const (
	maxGridRows    = 10
	maxGridColumns = 7
	maxCaveats     = 5
)

// Link is where a report's page is. The zero value is no link.
type Link struct{ Name, URL string }

// Markdown is a short comment that stands alone: verdict, grid, caveats, link.
func Markdown(r *report.Report, link Link) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n", escape(r.Verdict.Text))
	if len(r.Verdict.Details) > 0 {
		fmt.Fprintf(&b, "\n%s\n", escape(strings.Join(r.Verdict.Details, " ")))
	}
	markdownGrid(&b, r)
	markdownCauses(&b, r)
	markdownCaveats(&b, r)
	markdownBuckets(&b, r)
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&b, "\nReading the bundle gave %s.\n", figure.Plural(len(r.Warnings), "warning"))
	}
	if link.URL != "" {
		fmt.Fprintf(&b, "\n[Full report: %s](%s)\n", escape(link.Name), link.URL)
	}
	return b.String()
}

func markdownGrid(b *strings.Builder, r *report.Report) {
	if len(r.Groups) == 0 {
		return
	}
	grid, omitted := r.WorstGrid(maxGridRows, maxGridColumns)
	b.WriteString("\n| Scenario |")
	for _, deployment := range grid.Deployments {
		fmt.Fprintf(b, " %s |", escape(r.Short(deployment)))
	}
	b.WriteString("\n|---|" + strings.Repeat("---|", len(grid.Deployments)) + "\n")
	for _, row := range grid.Rows {
		fmt.Fprintf(b, "| %s |", escape(row.Scenario))
		for _, cell := range row.Cells {
			fmt.Fprintf(b, " %s |", markdownCell(r.ComparedOn(), cell)+source(cell.Group))
		}
		b.WriteString("\n")
	}
	if len(r.Comparisons) > 0 {
		b.WriteString("\n" + r.ComparedOn().Legend())
	} else if !r.ComparedOn().IsDefault() {
		b.WriteString("\n" + r.ComparedOn().Title + ".")
	}
	if omitted && len(r.Comparisons) > 0 {
		b.WriteString(" Only the largest changes are shown.")
	} else if omitted {
		b.WriteString("\nOnly some of the groups are shown.")
	}
	b.WriteString("\n")
}

func source(g *report.Group) string {
	if g == nil || !g.SummaryOnly {
		return ""
	}
	return ", summary only"
}

func markdownCell(metric *report.Metric, cell report.Cell) string {
	c := cell.Comparison
	switch {
	case cell.Group == nil:
		return figure.Absent
	case cell.Group.AllFailed():
		return "**all failed**"
	case c == nil:
		return metric.Show(cell.Group) + " (baseline)"
	case c.LatencyRatio == nil:
		return metric.Show(cell.Group) + " (no ratio)"
	}
	text := figure.Change(*c.LatencyRatio)
	if c.Classification != report.NotSignificant {
		text = "**" + text + "** " + c.Classification.Word()
	}
	if interval := c.Interval(); interval != "" {
		text += " (" + interval + ")"
	}
	if len(c.Caveats) > 0 {
		text += " ⚠"
	}
	return text
}

func markdownCauses(b *strings.Builder, r *report.Report) {
	if ranked := r.Ranked(); len(ranked) > 0 && ranked[0].Traced() && len(ranked[0].Bottlenecks) > 0 {
		fmt.Fprintf(b, "\nAdded time, estimated from the traces: %s.\n", ranked[0].CauseList())
	}
	for i, bottleneck := range r.Bottlenecks {
		// That inference got slower is no news: without traces, that is all there is.
		if bottleneck.Cause == report.Inference {
			continue
		}
		if i == 0 || r.Bottlenecks[0].Cause == report.Inference {
			b.WriteString("\n")
		}
		fmt.Fprintf(b, "- **%s.** %s\n", bottleneck.Title(), escape(bottleneck.Evidence))
	}
}

func markdownCaveats(b *strings.Builder, r *report.Report) {
	count := 0
	for _, c := range r.Ranked() {
		for _, caveat := range c.Caveats {
			if count++; count == 1 {
				b.WriteString("\n")
			}
			if count <= max(maxCaveats, len(r.Verdict.Caveats)) {
				fmt.Fprintf(b, "- ⚠ **%s on %s, %s.** %s\n", escape(r.Short(c.Deployment)), escape(c.Scenario), caveat.Word(), escape(caveat.Text))
			}
		}
	}
	if more := count - max(maxCaveats, len(r.Verdict.Caveats)); more > 0 {
		fmt.Fprintf(b, "- And %s.\n", figure.Plural(more, "more caveat"))
	}
}

var (
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$!]")
	// An underscore between letters or digits is plain text, and most names have one.
	underscores = regexp.MustCompile(`(?:^|[^\pL\pN_])_+|_+(?:$|[^\pL\pN_])`)
	// Code hosts make mentions, references and links of these even when escaped, so a word joiner breaks them.
	autolinks = strings.NewReplacer("@", "@\u2060", "#", "#\u2060", "://", ":\u2060//", "www.", "www\u2060.")
)

// escape keeps users' text plain, inside a table too.
func escape(text string) string {
	text = markup.ReplaceAllString(autolinks.Replace(figure.Printable(text)), `\$0`)
	return underscores.ReplaceAllStringFunc(text, func(run string) string { return strings.ReplaceAll(run, "_", `\_`) })
}
