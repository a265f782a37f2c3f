package reportdoc

import (
	"fmt"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

const (
	listedOperators = 10
	maxFoldedDiffs  = 8
)

// operators is the diff of the comparison that is explained, or those of traces alone. With no diff, it lists the largest operators of a lone trace.
func (r *Report) operators() present.Section {
	switch {
	case r.Focus != nil && r.Focus.TraceDiff != nil:
		section := traceDiffSection([]*report.TraceDiff{r.Focus.TraceDiff}, r.markedIn)
		section.In = present.Page | present.Terminal // a comment has the verdict's sentence about it
		return section
	case len(r.TraceDiffs) > 0 && r.Focus == nil:
		return traceDiffSection(r.TraceDiffs, r.markedIn)
	case r.Focus == nil:
		return r.largestOperators()
	}
	return present.Section{}
}

// operatorURL leads to an operator's work in the trace that TraceWith gives.
type operatorURL func(*report.TraceDiff, report.OperatorDiff) string

func (r *Report) markedIn(d *report.TraceDiff, o report.OperatorDiff) string {
	return r.traceURL(d.TraceWith(o).Index(), TraceView{Mark: o.Name})
}

// traceDiffSection shows the diff that added most. A page has the others folded. urlOf may be nil.
func traceDiffSection(diffs []*report.TraceDiff, urlOf operatorURL) present.Section {
	shown := report.LargestDiff(diffs)
	if shown == nil {
		return present.Section{}
	}
	section := present.Section{
		ID: "operators", Title: "Which operators changed?", Heading: fmt.Sprintf("GPU time by operator, for each %s", shown.Per), In: present.Everywhere,
		Intro: fmt.Sprintf("GPU time for each %s, as means over ranks.", shown.Per), Tables: diffTables("operators", shown, urlOf),
	}
	if urlOf != nil {
		section.Intro += " A name leads to its work in a timeline."
	}
	for _, note := range shown.Notes {
		section.Notes = append(section.Notes, present.Item{Text: note, In: present.Page})
	}
	others := slices.DeleteFunc(slices.Clone(diffs), func(d *report.TraceDiff) bool { return d == shown })
	for i, other := range firstOf(others, maxFoldedDiffs) {
		table := diffTable(fmt.Sprint("operators-", i+2), other, other.Ranked(), urlOf)
		table.Title = fmt.Sprintf("%s against %s, for each %s", dotted(other.Deployment, string(other.Scenario)), other.BaseName, other.Per)
		table.Folded = true
		table.In = present.Page
		section.Tables = append(section.Tables, table)
	}
	return section
}

func dotted(name, qualifier string) string {
	if qualifier == "" {
		return name
	}
	return name + " · " + qualifier
}

func diffTables(id string, d *report.TraceDiff, urlOf operatorURL) []*present.Table {
	ranked := d.Ranked()
	largest := diffTable(id, d, firstOf(ranked, listedOperators), urlOf)
	largest.RowLimit = present.Limit{Most: listedOperators / 2, Noun: "operator"}
	if len(ranked) <= listedOperators {
		return present.Tables(largest)
	}
	all := diffTable(id+"-all", d, ranked, urlOf)
	all.Title = "All " + figure.Plural(len(ranked), "operator")
	all.Folded = true
	all.In = present.Page
	return present.Tables(largest, all)
}

func diffTable(id string, d *report.TraceDiff, operators []report.OperatorDiff, urlOf operatorURL) *present.Table {
	// What the operators are ranked by comes first, since a phone may show no more.
	first, second := "#Added", "#Added per call"
	if d.Per == report.PerTrace {
		first, second = second, first
	}
	table := present.NewTable(id, "Operator differences", "Operator", first, second, "#On "+d.BaseName, "#On "+d.HeadName)
	table.AddColumns(present.Page|present.Terminal, "#Calls on "+d.BaseName, "#Calls on "+d.HeadName)
	for _, o := range operators {
		name := present.Name(o.Name)
		if urlOf != nil {
			name = name.With(present.Extras{URL: urlOf(d, o)})
		}
		added := map[string]present.Cell{
			"#Added":          present.Number(figure.AddedSeconds, o.AddedUS/1e6),
			"#Added per call": present.Optional(figure.AddedSeconds, stats.Finite(o.AddedPerCallUS()/1e6)),
		}
		table.Add(name, added[first], added[second], microseconds(o.BaseUS), microseconds(o.HeadUS), meanCalls(o.BaseCalls), meanCalls(o.HeadCalls))
	}
	return table
}

// meanCalls shows decimals only where a mean has them.
func meanCalls(calls float64) present.Cell {
	const rounding = 1e-6
	if whole := int(calls + rounding); calls-float64(whole) < rounding {
		return present.Count(whole)
	}
	return present.Number(figure.AsNumber, calls)
}

func (r *Report) largestOperators() present.Section {
	at := slices.IndexFunc(r.Traces, func(t report.Trace) bool { return len(t.Operators) > 1 && !t.Idle })
	if at < 0 {
		return present.Section{}
	}
	trace := &r.Traces[at]
	table := present.NewTable("operators", "Operators", "Operator", "#GPU time", "#Calls", "#TFLOP/s", "#Of the peak")
	for _, o := range firstOf(trace.Operators, listedOperators) {
		name := present.Name(o.Name).With(present.Extras{URL: r.traceURL(trace.Index(), TraceView{Mark: o.Name})})
		table.Add(name, microseconds(o.GPUUS), present.Count(o.Calls), present.Optional(figure.AsNumber, o.TFLOPS), present.Optional(figure.AsShare, o.PeakShare))
	}
	return present.Section{
		ID: "operators", Title: "Which operators take the time?", Intro: "The largest in " + trace.Path + ". Each trace's own page has more.",
		Heading: "Largest operators of " + trace.Path, In: present.Page | present.Terminal, Tables: present.Tables(table),
	}
}
