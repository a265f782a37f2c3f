package render

import (
	"fmt"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report/compare"
)

// CompareMarkdown is two reports side by side as a review comment.
func CompareMarkdown(c *compare.Result, link Link) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n", escape(c.Verdict))
	if len(c.Details) > 0 {
		fmt.Fprintf(&b, "\n%s\n", escape(strings.Join(c.Details, " ")))
	}
	ranked := c.Ranked()
	if len(ranked) > 0 {
		fmt.Fprintf(&b, "\n| Group | Base | Head | Change in %s | 95%% interval | Contention |\n|---|--:|--:|--:|---|---|\n", c.Metric().Cost())
	}
	var caveats []string
	for _, g := range ranked[:min(len(ranked), maxGridRows)] {
		contention := figure.Absent
		for _, ratio := range c.Ratios {
			if ratio.Key == g.Key {
				contention = figure.Or(ratio.BaseRatio, figure.Change) + " → " + figure.Or(ratio.HeadRatio, figure.Change)
			}
		}
		name := escape(c.Name(g.Key))
		if g.SummaryOnly {
			name += " (summary only)"
		}
		change := string(g.Outcome)
		if g.LatencyRatio != nil {
			change = figure.Change(*g.LatencyRatio) + " " + change
		}
		base, head := c.Values(g)
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", name, base, head,
			change, figure.Name(g.Comparison.Interval()), contention)
		for _, caveat := range g.Caveats {
			caveats = append(caveats, fmt.Sprintf("- ⚠ **%s, %s.** %s\n", escape(c.Name(g.Key)), caveat.Word(), escape(caveat.Text)))
		}
	}
	if more := len(ranked) - maxGridRows; more > 0 {
		fmt.Fprintf(&b, "\nAnd %s.\n", figure.Plural(more, "more group"))
	}
	if len(caveats) > 0 {
		b.WriteString("\n" + strings.Join(caveats[:min(len(caveats), maxCaveats)], ""))
	}
	if more := len(caveats) - maxCaveats; more > 0 {
		fmt.Fprintf(&b, "- And %s.\n", figure.Plural(more, "more caveat"))
	}
	fmt.Fprintf(&b, "\n[%s](%s)\n", escape(link.Name), link.URL)
	return b.String()
}
