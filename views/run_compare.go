package views

import (
	"net/url"

	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/views/chart"
)

// RunComparisonPage sets one run against another.
type RunComparisonPage struct {
	Site
	Base, Head runs.Run
	Comparison *goodput.Comparison
}

func runComparisonPath(base, head string) string {
	return withQuery("/compare/runs", url.Values{"base": {base}, "head": {head}})
}

// Link is the address to pass on.
func (p *RunComparisonPage) Link() string { return p.Origin + p.href() }

// Document is the comparison, with its links.
func (p *RunComparisonPage) Document() *present.Document {
	document := rundoc.Comparison(p.Comparison, p.side(p.Base), p.side(p.Head))
	document.Link = present.Link{Text: "Full comparison", URL: p.Link()}
	return document
}

func (p *RunComparisonPage) href() string {
	return p.at(runComparisonPath(p.Base.Entry.Name, p.Head.Entry.Name), "")
}

func (p *RunComparisonPage) side(run runs.Run) rundoc.Side {
	link := present.Link{Text: run.Entry.Name, URL: p.Origin + p.at(RunPath(run.Entry.Name), "")}
	return rundoc.Side{Summary: run.Summary, Link: link}
}

func (p *RunComparisonPage) sheet() sheet {
	causes := addition{charts: plots("the change by cause", chart.RunCauses(p.Comparison.Steady))}
	return sheet{Document: p.Document(), additions: map[string]addition{"causes": causes}, href: p.href()}
}
