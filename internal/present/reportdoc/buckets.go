package reportdoc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

var (
	inPercent    = figure.Unit{Name: "%", Format: func(pct float64) string { return fmt.Sprintf("%.2f%%", pct) }}
	asPadding    = figure.Unit{Name: "%", Format: func(pct float64) string { return figure.Percent(pct / 100) }}
	toHundredths = figure.Unit{Format: func(hours float64) string { return fmt.Sprintf("%.2f", hours) }}
	toTenths     = figure.Unit{Format: func(hours float64) string {
		whole, tenth, _ := strings.Cut(strconv.FormatFloat(hours, 'f', 1, 64), ".")
		n, _ := strconv.Atoi(whole) // it parses what it wrote
		return figure.Count(n) + "." + tenth
	}}
)

func padding(pct *float64) string { return figure.Or(pct, asPadding.Format) }

// ShownManifest is the one that a page shows: the chosen one, else the first. It is nil if there is none.
func (r *Report) ShownManifest() *report.Manifest {
	if len(r.Manifests) == 0 {
		return nil
	}
	at := slices.IndexFunc(r.Manifests, func(m report.Manifest) bool { return m.Path == r.View.Manifest })
	return &r.Manifests[max(0, at)]
}

// manifests gives a terminal all of them, and a page the one that is shown.
func (r *Report) manifests() []present.Section {
	shown := r.ShownManifest()
	if shown == nil {
		return nil
	}
	var sections []present.Section
	for i := range r.Manifests {
		m := &r.Manifests[i]
		section := buckets(m)
		if m == shown {
			section.In |= present.Page
		}
		// Beside a benchmark, a manifest is not what a review thread is about.
		if m == shown && len(r.Groups) == 0 {
			section.In |= present.Comment
		}
		sections = append(sections, fixedBuckets(m), section)
	}
	return append(sections, bestEdges(shown), present.Section{ID: "loader", Title: "Settings for your data loader", In: present.Page})
}

func buckets(m *report.Manifest) present.Section {
	// A terminal has the counts and the formula in the table of fixedBuckets.
	const notTerminal = present.Page | present.Comment
	table := present.NewTable("buckets", "Buckets", "Bucket")
	table.AddColumns(notTerminal, "#Rows")
	table.AddColumns(present.Page, "#Share")
	table.AddColumns(notTerminal, "#Hours")
	table.AddColumns(0, "#Padding")
	table.AddColumns(notTerminal, "#Batch by formula")
	table.AddColumns(0, "#For "+report.Edge(m.BudgetS)+" s a batch", "#Measured")
	for _, b := range m.Buckets {
		formula := present.Count(b.FormulaSize)
		if b.IsClamp {
			formula = formula.With(present.Extras{Remark: "clamp"})
		}
		table.Add(present.Name(b.Bucket), present.Count(b.Count), present.Number(inPercent, b.Percentage), present.Number(toHundredths, b.TotalHours),
			present.Optional(asPadding, b.PaddingPct), formula, present.Count(b.BudgetSize), present.Optional(figure.AsCount, b.MeasuredSize))
	}
	section := present.Section{
		ID: "buckets", Title: "How should the rows be bucketed?", Heading: "Padding and batch sizes", In: present.Terminal, Tables: present.Tables(table),
		Intro: fmt.Sprintf("%s of %s, by %s, in %s.", figure.Plural(m.TotalRows, "row"), m.Path, m.Column, figure.Plural(m.Shards, "file")),
	}
	if len(m.BestEdges) > 0 {
		better := fmt.Sprintf("--buckets %s would pad %s.", report.EdgeList(m.BestEdges), padding(m.BestPaddingPct))
		section.Notes = append(section.Notes, present.Item{Text: better, In: present.Terminal})
	}
	section.Notes = append(section.Notes, present.Item{Text: "Padding is to the end of a row's bucket, so it is an upper bound.", In: present.Page})
	section.Notes = append(section.Notes, present.Texts(m.Notes...)...)
	return section
}

// fixedBuckets has a fixed layout, which scripts may cut by column.
func fixedBuckets(m *report.Manifest) present.Section {
	table := &present.Table{Columns: []present.Column{
		{Title: "Bucket", Width: 10}, {Title: "Count", Width: 12}, {Title: "%", Width: 7},
		{Title: "Hours", Width: 10}, {Title: "MaxDur", Width: 7}, {Title: "uBatch", Width: 6},
	}}
	var total report.BucketRow
	for _, b := range m.Buckets {
		table.Add(present.Name(b.Bucket), present.Count(b.Count), present.Number(inPercent, b.Percentage), present.Number(toTenths, b.TotalHours),
			present.Name(report.Edge(b.MaxDurationS)+"s"), present.Count(b.FormulaSize))
		total.Count += b.Count
		total.Percentage += b.Percentage
		total.TotalHours += b.TotalHours
	}
	table.Total = []present.Cell{{Text: "TOTAL"}, present.Count(total.Count), present.Number(inPercent, total.Percentage), present.Number(toTenths, total.TotalHours), {}, {}}

	lines := []string{"Total rows: " + figure.Count(m.TotalRows)}
	if m.Outside > 0 {
		first := m.Edges[0]
		last := m.Edges[len(m.Edges)-1]
		lines = append(lines, fmt.Sprintf("Rows outside %s-%ss range (excluded): %s", report.Edge(first), report.Edge(last), figure.Count(m.Outside)))
	}
	return present.Section{Heading: "Buckets of " + m.Path, In: present.Terminal, Items: present.Texts(lines...), Tables: present.Tables(table)}
}

func bestEdges(m *report.Manifest) present.Section {
	section := present.Section{ID: "edges", Title: "Which edges waste least?", In: present.Page}
	if len(m.BestEdges) > 0 {
		section.Items = present.Texts(fmt.Sprintf("The edges %s pad %s, against %s now.", report.EdgeList(m.BestEdges), padding(m.BestPaddingPct), padding(m.PaddingPct)))
	}
	return section
}
