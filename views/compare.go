package views

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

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
	comparison := reportdoc.Comparison{Result: p.Result, Why: p.Why, WhyURL: p.href, AboutBase: p.AboutBase()}
	if p.Share == nil {
		comparison.BasePath = ReportPath(p.Base.ID)
		comparison.HeadPath = ReportPath(p.Head.ID)
	}
	document := comparison.Document()
	document.Link = present.Link{Text: p.title(), URL: p.Link()}
	return document
}

// AboutBase gives the base's name, tags and age.
func (p *ComparePage) AboutBase() string {
	tags := ""
	if len(p.Base.Tags) > 0 {
		tags = " (" + strings.Join(p.Base.Tags, ", ") + ")"
	}
	return fmt.Sprintf("The base is “%s”%s, measured %s.", p.Base.Name, tags, age(p.Base.Measured))
}

func age(t time.Time) string {
	if time.Since(t).Abs() < time.Minute {
		return "under a minute ago"
	}
	return humanize.Time(t)
}

func (p *ComparePage) title() string { return p.Head.Name + " against " + p.Base.Name }

// view is the parameters beside the two reports, with a group explained.
func (p *ComparePage) view(why compare.Key) url.Values {
	metrics := p.Result.Head.Options.Metric
	if len(p.Result.Others) > 0 {
		metrics = p.Result.MetricKey
	}
	for _, other := range p.Result.Others {
		metrics += "," + other.MetricKey
	}
	return url.Values{"metric": {metrics}, "scenario": {p.Result.Scenario}, "why": {why.Deployment}, "on": {why.Scenario}}
}

func (p *ComparePage) href(why compare.Key) string {
	return withQuery(p.at(ComparePath(p.Base.ID, p.Head.ID), ""), p.view(why))
}

func (p *ComparePage) swapped() string {
	view := p.view(compare.Key{})
	if p.Result.Scenario != "" {
		view.Del("scenario")
		if len(p.Result.Groups) > 0 {
			view.Set("scenario", p.Result.Groups[0].BaseScenario)
		}
	}
	return withQuery(ComparePath(p.Head.ID, p.Base.ID), view)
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
	var controls []templ.Component
	if len(p.Result.Head.Scenarios) > 1 {
		controls = append(controls, choice("Scenario", "scenario", p.Result.Scenario, scenarioOptions(p.Result.Head)))
	}
	if len(metricOptions(p.Result.Metrics)) > 1 {
		controls = append(controls, metricChoice(p.Result.Metrics, p.Result.MetricKey))
	}
	if controls != nil {
		groups.controls = templ.Join(controls...)
	}
	return sheet{Document: p.Document(), additions: map[string]addition{"groups": groups}, href: p.href(p.Why), swatch: palette.Class}
}
