package rundoc

import (
	"fmt"
	"math"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/usage"
)

// UsageView says how a page shows usage.
type UsageView struct {
	// MostRows shortens the tables of runs and tags. With 0 they are whole.
	MostRows int
	RunURL   func(name string) string
	TagURL   func(tag string) string
}

var (
	inHours = figure.Unit{Format: hours}
	// asMoney has no currency, since the price has none.
	asMoney = figure.Unit{Format: money}
)

func hours(h float64) string {
	switch {
	case h >= 100:
		return figure.Count(int(math.Round(h)))
	case h > 0 && h < 0.001:
		return "under 0.001"
	}
	return figure.Number(h)
}

func money(amount float64) string {
	if amount >= 100 {
		return figure.Count(int(math.Round(amount)))
	}
	return fmt.Sprintf("%.2f", amount)
}

// Usage lists what a period's GPU hours went to.
func Usage(u *usage.Usage, view UsageView) *present.Document {
	document := &present.Document{Answer: usageAnswer(u)}
	if u.GPUHours > 0 {
		document.Sections = []present.Section{usageByCategory(u), usageByRun(u, view), usageByTag(u, view), usageByDay(u)}
	}
	return document
}

// UsageBreakdown has the categories in GPU hours, where a run's has seconds.
func UsageBreakdown(u *usage.Usage) goodput.Breakdown {
	breakdown := goodput.Breakdown{goodput.WallTime: u.GPUHours}
	for category, hours := range u.Categories {
		breakdown[category] = hours
	}
	return breakdown
}

func usageAnswer(u *usage.Usage) present.Answer {
	answer := present.Answer{Text: "No run used a GPU in this period.", Tone: present.Plain}
	if len(u.Tags) > 0 {
		answer.Text = "No run with these tags used a GPU in this period."
	}
	if u.Uncounted > 0 {
		answer.Text = "No use has been counted in this period so far."
		text := fmt.Sprintf("%s could not be counted yet, so these figures may be too low. The server reads each run once after an upgrade; "+
			"if this number does not fall, its log has the cause.", figure.Plural(u.Uncounted, "stored run"))
		answer.Caveats = []present.Item{{Tag: "incomplete", Tone: present.Warn, Text: text}}
	}
	if u.GPUHours == 0 {
		return answer
	}
	wasted := figure.Percent(u.WastedHours / u.GPUHours)
	answer.Text = fmt.Sprintf("%s used %s GPU hours, and %s of that was not training.", figure.Plural(len(u.Runs), "run"), hours(u.GPUHours), wasted)
	if losses := UsageBreakdown(u).Categories()[1:]; len(losses) > 0 {
		answer.Text += fmt.Sprintf(" The largest loss is %s, at %s GPU hours.", goodput.Words(losses[0]), hours(u.Categories[losses[0]]))
	}
	answer.Details = present.Texts("A rank counts as one GPU. Every rank is charged the shares of its run's slowest, and all but training steps counts as waste.")
	answer.Figures = []present.Figure{{Name: "GPU hours", Value: hours(u.GPUHours)}, {Name: "Wasted GPU hours", Value: hours(u.WastedHours), Remark: wasted}}
	if u.Price != nil {
		answer.Figures = append(answer.Figures,
			present.Figure{Name: "Cost", Value: money(*u.Cost), Remark: fmt.Sprintf("at %g a GPU hour", *u.Price)},
			present.Figure{Name: "Wasted cost", Value: money(*u.WastedCost)})
	}
	return answer
}

// amountTable has an amount's columns after the first. A page leaves out those of cost if they are empty.
func amountTable(id, title, first string, more ...string) *present.Table {
	table := present.NewTable(id, title, first, "#GPU hours", "#Wasted GPU hours", "#Wasted", "#Cost", "#Wasted cost")
	table.AddColumns(0, more...)
	return table
}

func addAmount(table *present.Table, first present.Cell, a usage.Amount, more ...present.Cell) {
	cells := []present.Cell{
		first, present.Number(inHours, a.GPUHours), present.Number(inHours, a.WastedHours), present.Share(a.WastedHours / a.GPUHours),
		present.Optional(asMoney, a.Cost), present.Optional(asMoney, a.WastedCost),
	}
	table.Add(append(cells, more...)...)
}

func usageByCategory(u *usage.Usage) present.Section {
	table := present.NewTable("categories", "GPU hours by category", "Category", "#GPU hours", "#Share", "#Cost")
	breakdown := UsageBreakdown(u)
	for _, category := range breakdown.Categories() {
		cost := present.Absent
		if u.Price != nil {
			cost = present.Number(asMoney, breakdown[category]**u.Price)
		}
		name := present.Name(goodput.Words(category)).With(present.Extras{Series: category})
		table.Add(name, present.Number(inHours, breakdown[category]), present.Share(breakdown.Share(category)), cost)
	}
	return present.Section{ID: "categories", Title: "Where did the GPU hours go?", Tables: present.Tables(table)}
}

// firstRows also gives the note that says what it left out.
func firstRows[T any](rows []T, view UsageView, noun string) ([]T, []present.Item) {
	if view.MostRows == 0 || len(rows) <= view.MostRows {
		return rows, nil
	}
	return rows[:view.MostRows], present.Texts(fmt.Sprintf("These are the first %d of %s. The CSV has them all.", view.MostRows, figure.Plural(len(rows), noun)))
}

func usageByRun(u *usage.Usage, view UsageView) present.Section {
	table := amountTable("runs", "GPU hours by run", "Run", "Main cause", "Tags")
	runs, notes := firstRows(u.Runs, view, "run")
	for _, run := range runs {
		cause := present.Absent
		if run.MainCause != nil {
			cause = present.Name(goodput.Words(*run.MainCause)).With(present.Extras{Series: *run.MainCause})
		}
		link := present.Name(run.Name).With(present.Extras{URL: view.RunURL(run.Name)})
		addAmount(table, link, run.Amount, cause, present.Name(strings.Join(run.Tags, ", ")))
	}
	return present.Section{ID: "runs", Title: "Which runs wasted the most?", Tables: present.Tables(table), Notes: notes}
}

func usageByTag(u *usage.Usage, view UsageView) present.Section {
	table := amountTable("tags", "GPU hours by tag", "Tag", "#Runs")
	tags, notes := firstRows(u.ByTag, view, "tag")
	for _, tag := range tags {
		name := present.Name("(no tag)")
		if tag.Tag != "" {
			name = present.Name(tag.Tag).With(present.Extras{URL: view.TagURL(tag.Tag)})
		}
		addAmount(table, name, tag.Amount, present.Count(tag.Runs))
	}
	intro := "Tags come from gpuagent run --tag. A run counts under each of its tags, so the rows may add up to more than the whole."
	return present.Section{ID: "tags", Title: "Whose hours were they?", Intro: intro, Tables: present.Tables(table), Notes: notes}
}

func usageByDay(u *usage.Usage) present.Section {
	table := amountTable("days", "GPU hours by day", "Day (UTC)")
	table.Folded = true
	for _, day := range u.Days {
		addAmount(table, present.Name(day.Date), day.Amount)
	}
	intro := "A run's waste is spread evenly over the time for which it ran."
	return present.Section{ID: "days", Title: "On which days?", Intro: intro, Tables: present.Tables(table)}
}
