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

// manifests gives a terminal all of them, and a page and a comment the one that is shown.
func (r *Report) manifests() []present.Section {
	var sections []present.Section
	for i := range r.Manifests {
		m := &r.Manifests[i]
		own := []present.Section{buckets(m), bestEdges(m), loaderSettings(m)}
		for i := range own {
			own[i].In = present.Terminal
			if m == r.ShownManifest() {
				own[i].In = present.Everywhere
			}
			// Beside a benchmark, a manifest is not what a review thread is about.
			if len(r.Groups) > 0 {
				own[i].FoldedAs = own[i].Heading
			}
		}
		sections = append(sections, fixedBuckets(m))
		sections = append(sections, own...)
	}
	return sections
}

func buckets(m *report.Manifest) present.Section {
	// A terminal has the counts and the formula in the table of fixedBuckets.
	const notTerminal = present.Page | present.Comment
	isMeasured := m.Calibration != ""
	table := present.NewTable("buckets", "Buckets", "Bucket")
	table.AddColumns(notTerminal, "#Rows")
	table.AddColumns(present.Page, "#Share")
	table.AddColumns(notTerminal, "#Hours")
	table.AddColumns(present.Page|inIf(isMeasured, present.Everywhere), "#Recommended", "Its size is", "#Measured")
	table.AddColumns(0, "#Padding")
	table.AddColumns(present.Page|inIf(!isMeasured, present.Everywhere), "#For "+report.Edge(m.BudgetS)+" s a batch")
	table.AddColumns(present.Page|inIf(!isMeasured, present.Comment), "#Batch by formula")
	for _, b := range m.Buckets {
		formula := present.Count(b.FormulaSize)
		if b.IsClamp {
			formula = formula.With(present.Extras{Remark: "clamp"})
		}
		// The size of a longer duration says little of this bucket.
		measured := present.Absent
		if !b.IsEstimated {
			measured = present.Optional(figure.AsCount, b.MeasuredSize)
		}
		table.Add(present.Name(b.Bucket), present.Count(b.Count), present.Number(inPercent, b.Percentage), present.Number(toHundredths, b.TotalHours),
			present.Optional(figure.AsCount, b.RecommendedSize), present.Name(sizeOrigin(b, isMeasured)), measured,
			present.Optional(asPadding, b.LoaderPaddingPct), present.Count(b.BudgetSize), formula)
	}
	section := present.Section{
		ID: "buckets", Title: "How should the rows be bucketed?", Heading: "Padding and batch sizes", Tables: present.Tables(table),
		Intro: fmt.Sprintf("%s of %s, by %s, in %s.", figure.Plural(m.TotalRows, "row"), m.Path, m.Column, figure.Plural(m.Shards, "file")),
		Notes: []present.Item{{Text: "Padding is to the longest row of each shuffled batch.", In: present.Page}},
	}
	if m.Loader != nil {
		section.Items = []present.Item{{Text: m.SizesSentence(), In: notTerminal}}
	}
	section.Notes = append(section.Notes, present.Texts(m.Notes...)...)
	return section
}

func sizeOrigin(b report.Bucket, isMeasured bool) string {
	switch {
	case !isMeasured:
		return ""
	case b.RecommendedSize == nil:
		return "past the calibration"
	case *b.RecommendedSize == 0:
		return "not known to fit"
	case b.IsEstimated:
		return "estimated, less 10%"
	}
	return "measured, less 10%"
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
	section := present.Section{Heading: "Buckets of " + m.Path, In: present.Terminal, Items: present.Texts(lines...), Tables: present.Tables(table)}
	section.Notes = present.Texts("uBatch is a formula that knows nothing of your model.", m.SizesSentence())
	return section
}

func bestEdges(m *report.Manifest) present.Section {
	table := present.NewTable("edges", "Edges", "Which", "Edges (s)", "#Steps in an epoch", "#Padding")
	add := func(which string, edges []float64, loader *report.Loader) {
		if loader != nil {
			table.Add(present.Name(which), present.Prose(report.EdgeList(edges)), present.Count(loader.Steps), present.Number(asPadding, loader.PaddingPct))
		}
	}
	add("these", m.Edges, m.Loader)
	if !slices.Equal(m.BestEdges, m.Edges) {
		add("the best", m.BestEdges, m.BestLoader)
	}
	return present.Section{
		ID: "edges", Title: "Which edges give the shortest epoch?", Intro: "Steps are those of one GPU; several share them.",
		Heading: "Edges for the shortest epoch", Tables: present.Tables(table),
	}
}

func loaderSettings(m *report.Manifest) present.Section {
	section := present.Section{ID: "loader", Title: "Settings for your data loader", Heading: "Settings for your data loader"}
	if m.Loader == nil {
		return section
	}
	section.Code = []present.Code{{Title: "NeMo, under train_ds", Language: "yaml", Text: m.Loader.NeMo}, {Title: "Lhotse", Language: "python", Text: m.Loader.Lhotse}}
	if rows := m.Loader.OnEdges; rows > 0 {
		section.Items = present.Texts(fmt.Sprintf(
			"Lhotse puts a row that is exactly on an edge in the lower bucket, so for %s the edges are a microsecond less.", figure.Plural(rows, "such row")))
	}
	return section
}
