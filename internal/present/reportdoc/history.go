package reportdoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/stats/steps"
)

// mostNews is how many events the top of a history lists.
const mostNews = 12

// History is one metric over many reports, from which its document is built.
type History struct {
	Metric *report.Metric
	// All are the series of every scenario, and News what happened in them lately, worst first.
	All  []*history.Series
	News []history.Event
	// Shown are the series of the one scenario that gets the tables.
	Shown      []*history.Series
	ReportURL  func(history.Point) string
	CompareURL func(base *history.Run, head history.Point, deployment string) string
}

// Document opens with what changed lately. Then come one scenario's chart, steps and figures.
func (h History) Document() *present.Document {
	return &present.Document{Answer: h.answer(), Sections: []present.Section{h.news(), h.trend(), h.steps(), h.figures()}}
}

var eventTones = map[history.Kind]present.Tone{
	history.Failing: present.Bad, history.Worse: present.Bad, history.Unconfirmed: present.Warn, history.Better: present.Good,
}

func (h History) answer() present.Answer {
	if len(h.All) == 0 {
		return present.Answer{}
	}
	if len(h.News) > 0 && h.News[0].Kind <= history.Better {
		return present.Answer{Text: h.News[0].Headline(h.Metric), Tone: eventTones[h.News[0].Kind]}
	}
	longest := 0
	for _, s := range h.All {
		longest = max(longest, len(s.Points))
	}
	const needed = 2 * steps.Confirming
	text := fmt.Sprintf("No lasting step in %s was found in the newest %s.", h.Metric.Noun(), figure.Plural(min(longest, history.Lately), "run"))
	if longest < needed {
		text = fmt.Sprintf("It takes %d runs to find a step, and the longest series has %d.", needed, longest)
	}
	return present.Answer{Text: text, Tone: present.Plain}
}

func (h History) news() present.Section {
	section := present.Section{ID: "news", Title: "What changed lately?", Intro: fmt.Sprintf("In each scenario's newest %d runs, worst first.", history.Lately)}
	for _, e := range h.News[:min(len(h.News), mostNews)] {
		item := present.Item{Tag: e.Kind.Word(), Tone: eventTones[e.Kind], Text: e.Sentence(h.Metric), Link: present.Link{Text: "Open the report", URL: h.ReportURL(e.Point())}}
		if e.Previous != nil {
			item.Link = present.Link{Text: "Compare", URL: h.CompareURL(e.Previous, e.Point(), e.Series.Deployment)}
		}
		section.Items = append(section.Items, item)
	}
	if more := len(h.News) - mostNews; more > 0 {
		section.Notes = present.Texts(fmt.Sprintf("And %s more. Each is marked in its scenario's table.", figure.Count(more)))
	}
	return section
}

// trend is where a page draws its chart.
func (h History) trend() present.Section {
	section := present.Section{ID: "history", Title: "How has " + h.Metric.Noun() + " moved?"}
	var noises []string
	for _, s := range h.Shown {
		if s.NoisePct != nil {
			noises = append(noises, figure.Percent(s.Noise.Deviation)+" on "+s.Deployment)
		}
	}
	if len(noises) > 0 {
		section.Notes = present.Texts("The noise between runs is " + strings.Join(noises, ", ") + ".")
	}
	if len(h.Shown) == 0 {
		section.Notes = present.Texts("None of these reports has this figure. Choose another, or upload the same benchmark after each change, with a tag such as branch:main.")
	}
	return section
}

// historyRow is one report in the table of figures.
type historyRow struct {
	point      history.Point
	deployment string
	cells      []present.Cell
}

func (h History) figures() present.Section {
	table := present.NewTable("history", "History", "Report")
	for _, s := range h.Shown {
		table.Columns = append(table.Columns, present.Column{Title: s.Deployment, IsNumber: true})
	}
	table.AddColumns(0, "Measured", "Commit", "Change")
	rows := h.rows()
	for i, row := range rows {
		name := present.Name(row.point.Name).With(present.Extras{URL: h.ReportURL(row.point)})
		cells := slices.Concat([]present.Cell{name}, row.cells, []present.Cell{present.Name(present.Moment(row.point.Measured)), commitCell(row.point.Run)})
		if i+1 < len(rows) {
			cells = append(cells, present.Name("against the one before").With(present.Extras{URL: h.CompareURL(rows[i+1].point.Run, row.point, row.deployment)}))
		}
		table.Add(cells...)
	}
	return present.Section{ID: "figures", Title: "What did each run measure?", Tables: present.Tables(table)}
}

// rows are newest first.
func (h History) rows() []*historyRow {
	var rows []*historyRow
	byRun := map[*history.Run]*historyRow{}
	for column, s := range h.Shown {
		eventAt := map[int]history.Event{}
		for _, e := range s.Events(h.Metric) {
			eventAt[e.At] = e
		}
		for at, point := range slices.Backward(s.Points) {
			row := byRun[point.Run]
			if row == nil {
				row = &historyRow{point, s.Deployment, slices.Repeat([]present.Cell{present.Absent}, len(h.Shown))}
				byRun[point.Run] = row
				rows = append(rows, row)
			}
			cell := present.Optional(h.Metric.Unit, point.Value)
			if e, happened := eventAt[at]; happened {
				cell = cell.Toned(eventTones[e.Kind]).With(present.Extras{Remark: e.Kind.Word()})
			}
			if point.AllFailed && point.Value == nil {
				cell = present.Name("all failed").Toned(present.Bad)
			}
			row.cells[column] = cell
		}
	}
	slices.SortStableFunc(rows, func(a, b *historyRow) int { return b.point.Measured.Compare(a.point.Measured) })
	return rows
}

func commitCell(run *history.Run) present.Cell {
	if run.Commit == "" {
		return present.Absent
	}
	return present.Name(run.ShortCommit()).With(present.Extras{Full: string(run.Commit)})
}

func (h History) steps() present.Section {
	var events []history.Event
	for _, s := range h.Shown {
		events = append(events, slices.DeleteFunc(s.Events(h.Metric), func(e history.Event) bool { return !e.IsStep() })...)
	}
	slices.SortStableFunc(events, func(a, b history.Event) int {
		return cmp.Compare(b.Point().Measured.UnixMilli(), a.Point().Measured.UnixMilli())
	})
	table := present.NewTable("steps", "Steps", "Deployment", "#Step", "#Before", "#After", "Last before", "Its commit", "First after", "Its commit", "Measured", "Detail")
	for _, e := range events {
		point := e.Point()
		before := e.Series.Points[slices.IndexFunc(e.Series.Points, func(p history.Point) bool { return p.Run == e.Previous })]
		table.Add(present.Name(e.Series.Deployment), present.Optional(figure.AsChange, e.Ratio()).Toned(eventTones[e.Kind]),
			present.Number(h.Metric.Unit, e.Before), present.Number(h.Metric.Unit, e.After),
			present.Name(before.Name).With(present.Extras{URL: h.ReportURL(before)}), commitCell(before.Run),
			present.Name(point.Name).With(present.Extras{URL: h.ReportURL(point)}), commitCell(point.Run), present.Name(present.Moment(point.Measured)),
			present.Name("compare").With(present.Extras{URL: h.CompareURL(e.Previous, point, e.Series.Deployment)}))
	}
	return present.Section{ID: "steps", Title: "Where are this scenario's steps?", Tables: present.Tables(table)}
}
