package views

import (
	"net/url"
	"strings"

	"stallwatch/internal/present/render"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

// RunComparisonPage sets one run against another.
type RunComparisonPage struct {
	Site
	Base, Head runs.Run
	Comparison *goodput.Comparison
}

func runComparisonPath(base, head string) string {
	return "/compare/runs?" + url.Values{"base": {base}, "head": {head}}.Encode()
}

// Link is the page's whole address.
func (p *RunComparisonPage) Link() string {
	return p.Origin + p.at(runComparisonPath(p.Base.Entry.Name, p.Head.Entry.Name), "")
}

// Markdown is the comparison as a review comment.
func (p *RunComparisonPage) Markdown() string {
	link := func(run runs.Run) render.Link {
		return render.Link{Name: run.Entry.Name, URL: p.Origin + p.at(RunPath(run.Entry.Name), "")}
	}
	return render.RunComparisonMarkdown(p.Comparison, link(p.Base), link(p.Head), p.Link())
}

// tone is never good where there are caveats.
func (p *RunComparisonPage) tone() string {
	switch c := p.Comparison; {
	case c.Ratio != nil && *c.Ratio >= 1+goodput.SameWithin:
		return "bad"
	case c.Ratio != nil && *c.Ratio <= 1-goodput.SameWithin && len(c.Caveats) == 0:
		return "good"
	}
	return "plain"
}

func (p *RunComparisonPage) sideBySide() *table {
	t := newTable("The two runs", "Figure", "#Base", "#Head")
	base, head := p.Base.Summary, p.Head.Summary
	t.add(text("Status"), text(base.Status), text(head.Status))
	t.add(text("Ranks"), count(len(base.Ranks)), count(len(head.Ranks)))
	after := keyFigures(head)
	for i, before := range keyFigures(base) {
		if strings.HasPrefix(before.name, "MFU") {
			t.add(text("MFU"), text(base.MFUText()), text(head.MFUText()))
		} else {
			t.add(text(before.name), text(before.value), text(after[i].value))
		}
	}
	return t
}
