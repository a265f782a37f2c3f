package views

import (
	"net/url"

	"stallwatch/internal/present"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views/chart"
)

// ComparePage is two reports side by side.
type ComparePage struct {
	Site
	Base, Head catalog.Entry
	Result     *compare.Result
	// Why is the group whose stages and kernels are shown. By default it is the verdict's.
	Why compare.Key
}

// ComparePath is the address of a comparison of two reports.
func ComparePath(base, head string) string {
	return withQuery("/compare", url.Values{"base": {base}, "head": {head}})
}

// Link is the address to pass on.
func (p *ComparePage) Link() string { return p.Origin + p.href(p.Why) }

// Document is the comparison, with its link.
func (p *ComparePage) Document() *present.Document {
	document := reportdoc.Comparison{Result: p.Result, Why: p.Why, WhyURL: p.href}.Document()
	document.Link = present.Link{Text: p.title(), URL: p.Link()}
	return document
}

func (p *ComparePage) title() string { return p.Head.Name + " against " + p.Base.Name }

// view is the parameters beside the two reports, with a group explained.
func (p *ComparePage) view(why compare.Key) url.Values {
	return url.Values{"metric": {p.Result.Head.Options.Metric}, "why": {why.Deployment}, "on": {why.Scenario}}
}

func (p *ComparePage) href(why compare.Key) string {
	return withQuery(p.at(ComparePath(p.Base.ID, p.Head.ID), ""), p.view(why))
}

func (p *ComparePage) swapped() string {
	return withQuery(ComparePath(p.Head.ID, p.Base.ID), p.view(compare.Key{}))
}

// sides are the parameters that name the two reports. A share link needs none.
func (p *ComparePage) sides() url.Values {
	if p.Share != nil {
		return nil
	}
	return url.Values{"base": {p.Base.ID}, "head": {p.Head.ID}}
}

func (p *ComparePage) sheet() sheet {
	palette := chart.NewPalette(p.Result.Head)
	groups := addition{charts: plots("change in each group", chart.Changes(p.Result, palette))}
	if len(metricOptions(p.Result.Metrics)) > 1 {
		groups.controls = metricChoice(p.Result.Metrics, p.Result.MetricKey)
	}
	return sheet{Document: p.Document(), additions: map[string]addition{"groups": groups}, href: p.href(p.Why), swatch: palette.Class}
}
