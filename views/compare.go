package views

import (
	"net/url"
	"slices"
	"strings"

	"stallwatch/internal/catalog"
	"stallwatch/internal/compare"
	"stallwatch/internal/figure"
	"stallwatch/internal/render"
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

func whyQuery(why compare.Key) string {
	if why == (compare.Key{}) {
		return ""
	}
	return url.Values{"why": {why.Deployment}, "on": {why.Scenario}}.Encode()
}

// href is this page, with a group explained.
func (p *ComparePage) href(why compare.Key) string {
	return strings.TrimRight(p.at(comparePath(p.Base.ID, p.Head.ID)+"&", "?")+whyQuery(why), "&?")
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

var outcomeTones = map[compare.Outcome]string{compare.Failing: "bad", compare.Slower: "bad", compare.Faster: "good", compare.Unclear: "plain", compare.Unchanged: "plain"}

func (p *ComparePage) tone() string {
	if ranked := p.Result.Ranked(); len(ranked) > 0 {
		return outcomeTones[ranked[0].Outcome]
	}
	return "plain"
}

func (p *ComparePage) groupTable() *table {
	t := newTable("Groups", "Deployment", "Scenario", "#Base", "#Head", "#Change", "#95% interval", "#Throughput", "#Failed", "Outcome", "Detail")
	palette := p.palette()
	for _, g := range p.Result.Ranked() {
		c := &g.Comparison
		t.add(cell{text: g.Deployment, swatch: palette.Class(g.Deployment)}, text(g.Scenario), seconds(g.BaseMeanS), seconds(g.HeadMeanS),
			text(figure.Or(g.LatencyRatio, figure.Change)), text(c.Interval()), text(figure.Or(g.ThroughputRatio, figure.Times)),
			text(figure.Count(c.Base.Failed)+" → "+figure.Count(c.Head.Failed)), cell{text: string(g.Outcome), tone: outcomeTones[g.Outcome]},
			cell{text: "why?", href: p.href(g.Key) + "#why"})
	}
	return t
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
	t := newTable("Contention", "Deployment", "Scenario", "Against", "#Base", "#Head", "Class")
	palette := p.palette()
	for _, r := range p.Result.Ratios {
		class := r.HeadClass.Word()
		if r.BaseClass != r.HeadClass {
			class = r.BaseClass.Word() + " → " + class
		}
		t.add(cell{text: r.Deployment, swatch: palette.Class(r.Deployment)}, text(r.Scenario), text(p.Result.Head.Short(r.Baseline)),
			text(figure.Or(r.BaseRatio, figure.Change)), text(figure.Or(r.HeadRatio, figure.Change)), text(class))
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
