// Package reportdoc builds the documents of the first flow: a report, one of its traces, two reports, and their history.
package reportdoc

import (
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

// Report is one view of a report, from which its document is built.
type Report struct {
	*report.Report
	View View
	// Path is the address of its page, for links in it. It is empty where there is no server.
	Path string
	// Focus is the comparison that is explained: the chosen one, else the verdict's. It may be nil.
	Focus *report.Comparison
	// LinksSources makes each file of requests a link that picks it for relabelling.
	LinksSources bool

	ranked []*report.Comparison
}

// NewReport fits a view to a report: it takes the report's options, and forgets a comparison that the report lacks.
func NewReport(r *report.Report, view View, path string) *Report {
	ranked := r.Ranked()
	focus, isChosen := view.focus(ranked)
	if !isChosen {
		view.Why = ""
		view.On = ""
	}
	view.Options = r.Options
	return &Report{Report: r, View: view, Path: path, Focus: focus, ranked: ranked}
}

// Document lists a report's sections in the order that every output has them.
func (r *Report) Document() *present.Document {
	sections := []present.Section{
		gateSection(r.Gate),
		r.pageGrid(),
		r.commentGrid(),
		r.comparisons(),
		r.why(),
		r.caveats(present.Page | present.Terminal),
		r.curves(),
		r.operators(),
		r.slowedKernels(),
		r.causesOfAll(),
		r.causesOfVerdict(),
		r.bottlenecks(),
		r.caveats(present.Comment),
		{ID: "ratios", Title: "How sure is each slowdown?", In: present.Page},
		{ID: "distributions", Title: "How are the latencies spread?", In: present.Page},
		r.groups(),
		r.tokens(),
		r.runs(),
		{ID: "tradeoff", Title: "What does the added latency buy?", In: present.Page},
		r.hosts(),
		r.instances(),
		r.stages(),
		r.traces(),
		r.telemetry(),
	}
	sections = append(sections, r.manifests()...)
	sections = append(sections, r.sources(), r.warnings(), r.files())
	return &present.Document{Answer: r.answer(), Sections: sections}
}

func (r *Report) answer() present.Answer {
	v := r.Verdict
	answer := present.Answer{Text: v.Text, Tone: Tone(v.Classification, v.Caveats), Details: present.Texts(v.Details...), Caveats: caveatItems("", v.Caveats)}
	if len(r.Warnings) > 0 {
		answer.Caveats = append(answer.Caveats, present.Item{
			Tag: "input", Tone: present.Plain, Text: "Reading the bundle gave",
			Link: present.Link{Text: figure.Plural(len(r.Warnings), "warning") + ".", URL: "#warnings"},
		})
	}
	return answer
}

// Tone is that of a comparison or a verdict, wherever it is shown.
func Tone(class report.Class, caveats []report.Caveat) present.Tone {
	if slices.ContainsFunc(caveats, report.Caveat.RulesOutComparing) && class != report.AllFailed {
		return present.Warn
	}
	switch class {
	case report.Primary, report.AllFailed:
		return present.Bad
	case report.Secondary:
		return present.Warn
	case report.NotSignificant:
		return present.Good.WithCaveats(len(caveats))
	default:
		return present.Plain
	}
}

// URL is the page's address in this view, after a change to it.
func (r *Report) URL(change func(*View)) string {
	view := r.View
	change(&view)
	return r.Path + view.Query()
}

// ShownDeployments are those that have a group in this view.
func (r *Report) ShownDeployments() []string {
	var names []string
	for _, g := range r.Groups {
		names = append(names, g.Deployment)
	}
	return slices.Compact(names)
}

// deployment is a cell with a deployment's whole name.
func deployment(name string) present.Cell {
	if name == "" {
		return present.Absent
	}
	return present.Cell{Text: name}.With(present.Extras{Series: name})
}

// shortDeployment is a cell with a deployment's P-number, if that tells it from the others.
func (r *Report) shortDeployment(name string) present.Cell {
	cell := deployment(name)
	cell.Text = figure.Name(r.Short(name))
	return cell
}

// fittedDeployment is short on a page, and whole in a terminal and in CSV.
func (r *Report) fittedDeployment(name string) present.Cell {
	cell := r.shortDeployment(name)
	if name != "" {
		cell.Full = name
	}
	return cell
}

// where names a comparison in a list.
func (r *Report) where(c *report.Comparison) string {
	return r.Where(c.Head)
}
