package reportdoc

import (
	"cmp"
	"fmt"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

const (
	// maxTiles keeps a page of hundreds of scenarios quick, and near its evidence.
	maxTiles       = 400
	maxPageColumns = 50
	// A review comment has room for this much. Its link has the rest.
	maxCommentRows, maxCommentColumns = 10, 7
)

func (r *Report) pageGrid() present.Section {
	section := present.Section{ID: "grid", Title: "What does sharing the host cost?", In: present.Page}
	if !r.KnowsHosts() {
		section.Title = "How does each deployment compare?"
	}
	if len(r.Groups) == 0 {
		return section
	}
	columns := min(len(r.ShownDeployments()), maxPageColumns)
	table, isCut := r.gridTable(max(1, maxTiles/columns), columns)
	section.Tables = present.Tables(table)
	if isCut {
		section.Notes = present.Texts(fmt.Sprintf("Of %s and %s, this shows those with the worst comparisons. Choose a scenario to see another.",
			figure.Plural(len(r.Scenarios), "scenario"), figure.Plural(len(r.Deployments), "deployment")))
	}
	legend := r.ComparedOn().Legend() + " A share is one scenario's throughput on a host that served several at once."
	section.Notes = append(section.Notes, present.Item{Text: legend})
	return section
}

func (r *Report) commentGrid() present.Section {
	section := present.Section{In: present.Comment}
	// A lone sweep has its curve instead.
	if len(r.Groups) == 0 || (len(r.Comparisons) == 0 && len(r.Curves) == 1 && len(r.Curves[0].Points) == len(r.Groups)) {
		return section
	}
	table, isCut := r.gridTable(maxCommentRows, maxCommentColumns)
	section.Tables = present.Tables(table)
	metric := r.ComparedOn()
	legend := metric.Legend()
	cut := "Only the largest changes are shown."
	if len(r.Comparisons) == 0 {
		legend = metric.Title + "."
		cut = "Only some of the groups are shown."
	}
	if len(r.Comparisons) > 0 || !metric.IsDefault() {
		section.Notes = present.Texts(legend)
	}
	if isCut {
		section.Notes = append(section.Notes, present.Item{Text: cut})
	}
	return section
}

// gridTable has a row for each scenario and a column for each deployment. It has no ID, and so no CSV:
// its cells are sentences, and the table of groups has their figures.
func (r *Report) gridTable(maxRows, maxColumns int) (table *present.Table, isCut bool) {
	grid, isCut := r.WorstGrid(maxRows, maxColumns)
	table = present.NewTable("", "Scenarios by deployment", "Scenario")
	for _, name := range grid.Deployments {
		column := present.Column{Title: r.Short(name), Series: name}
		if column.Title != name {
			column.Subtitle = name
		}
		table.Columns = append(table.Columns, column)
	}
	for _, row := range grid.Rows {
		cells := []present.Cell{{Text: row.Title}}
		for _, cell := range row.Cells {
			cells = append(cells, r.gridCell(cell.Group, cell.Comparison))
		}
		table.Add(cells...)
	}
	return table, isCut
}

// gridCell takes no group where the deployment did not run the scenario, and no comparison for the baseline.
func (r *Report) gridCell(g *report.Group, c *report.Comparison) present.Cell {
	if g == nil {
		return present.Absent
	}
	strong, text := r.gridLine(g, c)
	if g.SummaryOnly {
		text += ", summary only"
	}
	cell := present.Cell{Text: text, Tone: present.Plain}
	if c != nil {
		cell.Tone = Tone(c.Classification, c.Caveats)
	}
	return cell.With(present.Extras{Strong: strong, Tile: r.gridTile(g, c)})
}

// gridLine is a group on one line, which may start in bold.
func (r *Report) gridLine(g *report.Group, c *report.Comparison) (strong, text string) {
	switch {
	case g.AllFailed():
		return "all failed", ""
	case !g.IsCompared && len(r.Comparisons) > 0:
		return "", r.ComparedOn().Show(g) + " (not compared)"
	case c == nil:
		return "", r.ComparedOn().Show(g) + " (baseline)"
	case c.LatencyRatio == nil:
		return "", r.ComparedOn().Show(g) + " (no ratio)"
	}
	text = figure.Change(*c.LatencyRatio)
	if c.Classification != report.NotSignificant {
		strong = text
		text = " " + c.Classification.Word()
	}
	if interval := c.Interval(); interval != "" {
		text += " (" + interval + ")"
	}
	if len(c.Caveats) > 0 {
		text += " ⚠"
	}
	return strong, text
}

func (r *Report) gridTile(g *report.Group, c *report.Comparison) *present.Tile {
	metric := r.ComparedOn()
	tile := &present.Tile{Figure: metric.Show(g)}
	addLine := func(line string) { tile.Lines = append(tile.Lines, line) }
	throughput := figure.Or(g.Throughput(), figure.Rate)
	switch {
	case c == nil:
		tile.Word = "baseline"
		if !g.IsCompared {
			tile.Word = "not compared"
		}
		if g.Completed > 0 || g.AllFailed() {
			addLine(figure.Plural(g.Completed, "request"))
		}
		addLine("throughput " + throughput)
	case c.LatencyRatio != nil:
		tile.Figure = figure.Change(*c.LatencyRatio)
		tile.Word = c.Classification.Word()
		if c.HasUnlikeWork() {
			tile.Word = "not comparable"
		}
		if len(c.Causes) > 0 {
			explained := r.URL(func(v *View) {
				v.Why = c.Deployment
				v.On = c.Scenario
			})
			tile.Why = present.Link{Text: "Explain " + c.Deployment + " on " + c.Head.Title, URL: explained + "#why"}
		}
		if !metric.IsDefault() {
			addLine(metric.Show(g))
		}
		addLine(cmp.Or(c.Interval(), "no interval"))
		if c.ThroughputRatio != nil {
			throughput = c.Throughput()
		}
		addLine("throughput " + throughput)
	}
	if g.AllFailed() {
		tile.Figure = "all failed"
	} else if metric.Value(g) == nil {
		addLine("no " + metric.Noun() + " in its file")
	}
	if len(g.Runs) > 1 {
		addLine(figure.Plural(len(g.Runs), "run"))
	}
	if g.SummaryOnly {
		addLine("summary only")
	}
	if g.Failed > 0 {
		addLine(fmt.Sprintf("%s failed (%s)", figure.Count(g.Failed), figure.Percent(g.FailureRate)))
	}
	if c != nil {
		tile.Caveats = caveatItems("", c.Caveats)
	}
	return tile
}

// comparisons stands in for the grid in a terminal, where a row for each comparison is easier to read and to grep.
func (r *Report) comparisons() present.Section {
	heading, change := "Comparisons", "#Latency"
	if metric := r.ComparedOn(); !metric.IsDefault() {
		heading = "Comparisons on " + metric.Noun()
		change = "#Slowdown"
	}
	table := present.NewTable("comparisons", heading, "Scenario", "Deployment", "Baseline", change, "#95% interval", "#Throughput", "Class")
	for _, c := range r.Comparisons {
		table.Add(present.Name(c.Head.Title), deployment(c.Deployment), r.shortDeployment(c.Baseline), present.Optional(figure.AsChange, c.LatencyRatio),
			present.Name(c.Interval()), present.Name(c.Throughput()), present.Name(c.Classification.Word()))
	}
	return present.Section{Heading: heading, In: present.Terminal, Tables: present.Tables(table)}
}
