package views

import (
	"net/url"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present/render"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views/chart"
)

// ComparePage is two reports side by side.
type ComparePage struct {
	Base, Head catalog.Entry
	Result     *compare.Result
	// Why is the group whose stages and kernels are shown. By default it is the verdict's.
	Why compare.Key
	Site
}

func comparePath(base, head string) string {
	return "/compare?" + url.Values{"base": {base}, "head": {head}}.Encode()
}

// query is the view, with a group explained.
func (p *ComparePage) query(why compare.Key) string {
	view := View{Options: p.Result.Head.Options, Why: why.Deployment, On: why.Scenario}
	view.Baseline = "" // it is the bundle's own
	return strings.TrimPrefix(view.Query(), "?")
}

func (p *ComparePage) swapped() string {
	return strings.TrimSuffix(comparePath(p.Head.ID, p.Base.ID)+"&"+p.query(compare.Key{}), "&")
}

// href is this page, with a group explained.
func (p *ComparePage) href(why compare.Key) string {
	return strings.TrimRight(p.at(comparePath(p.Base.ID, p.Head.ID)+"&", "?")+p.query(why), "&?")
}

// Link is the address to pass on.
func (p *ComparePage) Link() string { return p.Origin + p.href(p.Why) }

func (p *ComparePage) title() string { return p.Head.Name + " against " + p.Base.Name }

// Markdown is the comparison as a review comment.
func (p *ComparePage) Markdown() string {
	return render.CompareMarkdown(p.Result, render.Link{Name: p.title(), URL: p.Link()})
}

func (p *ComparePage) palette() chart.Palette { return chart.NewPalette(p.Result.Head) }

func (p *ComparePage) focus() *compare.Group {
	ranked := p.Result.Ranked()
	if len(ranked) == 0 {
		return nil
	}
	return ranked[max(0, slices.IndexFunc(ranked, func(g *compare.Group) bool { return g.Key == p.Why }))]
}

var outcomeTones = map[compare.Outcome]string{compare.Failing: "bad", compare.Slower: "bad", compare.Faster: "good", compare.Unclear: "plain", compare.Unchanged: "plain", compare.Unknown: "plain"}

func (p *ComparePage) tone() string {
	if ranked := p.Result.Ranked(); len(ranked) > 0 {
		return outcomeTones[ranked[0].Outcome]
	}
	return "plain"
}

func (p *ComparePage) groupTable() *table {
	change := "#Change"
	if p.Result.Metric().HigherIsBetter {
		change = "#Change in time"
	}
	t := newTable("Groups", "Deployment", "Scenario", change, "Outcome", "#95% interval", "#Base", "#Head", "#Throughput", "#Failed", "From", "Detail")
	palette := p.palette()
	for _, g := range p.Result.Ranked() {
		c, source, why := &g.Comparison, text(figure.Absent), text(figure.Absent)
		if g.SummaryOnly {
			source = text("summary only")
		}
		if explains(g) {
			why = cell{text: "why?", href: p.href(g.Key) + "#why"}
		}
		base, head := p.Result.Values(g)
		t.add(cell{text: g.Deployment, swatch: palette.Class(g.Deployment)}, text(g.Scenario),
			text(figure.Or(g.LatencyRatio, figure.Change)), cell{text: string(g.Outcome), tone: outcomeTones[g.Outcome]}, text(c.Interval()), text(base), text(head),
			text(figure.Or(g.ThroughputRatio, figure.Times)), text(figure.Count(c.Base.Failed)+" → "+figure.Count(c.Head.Failed)), source, why)
	}
	return t.withoutEmptyColumns()
}

// explains reports whether more is known of a change than that a request's time changed.
func explains(g *compare.Group) bool {
	return len(g.Causes) > 1 || len(g.Stages) > 0 || len(g.Kernels) > 0
}

func (p *ComparePage) caveatTable() *table {
	t := newTable("Caveats", "Group", "Caveat")
	for _, g := range p.Result.Ranked() {
		for _, caveat := range g.Caveats {
			t.add(text(p.Result.Name(g.Key)), prose(sentence(caveat.Word())+" "+sentence(caveat.Text)))
		}
	}
	return t
}

func (p *ComparePage) ratioTable() *table {
	t := newTable("Contention", "Deployment", "Scenario", "#Base", "#Head", "Against", "Class")
	palette := p.palette()
	for _, r := range p.Result.Ratios {
		class := r.HeadClass.Word()
		if r.BaseClass != r.HeadClass {
			class = r.BaseClass.Word() + " → " + class
		}
		t.add(cell{text: p.Result.Head.Short(r.Deployment), swatch: palette.Class(r.Deployment)}, text(r.Scenario),
			text(figure.Or(r.BaseRatio, figure.Change)), text(figure.Or(r.HeadRatio, figure.Change)), text(p.Result.Head.Short(r.Baseline)), text(class))
	}
	return t
}

func (p *ComparePage) aloneTable() *table {
	t := newTable("Groups of one side", "Deployment", "Scenario", "Only in")
	for _, key := range p.Result.OnlyBase {
		t.add(text(key.Deployment), text(key.Scenario), text("the base"))
	}
	for _, key := range p.Result.OnlyHead {
		t.add(text(key.Deployment), text(key.Scenario), text("the head"))
	}
	return t
}

func stageChangeTable(g *compare.Group) *table {
	t := newTable("Stage differences", "Stage", "#Change")
	for _, s := range g.Stages {
		t.add(text(s.Stage), text(figure.Added(s.AddedS)))
	}
	return t
}
