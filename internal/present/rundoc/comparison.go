package rundoc

import (
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// Side is one of two runs that are compared.
type Side struct {
	*goodput.Summary
	Link present.Link
}

// Comparison lists the sections of two runs side by side.
func Comparison(c *goodput.Comparison, base, head Side) *present.Document {
	answer := present.Answer{Text: c.Text, Tone: comparisonTone(c), Details: []present.Item{
		{Text: "Head:", Link: head.Link, In: present.Comment},
		{Text: "against base:", Link: base.Link, In: present.Comment},
	}}
	caveats := present.Section{In: present.Terminal | present.Comment}
	for _, text := range c.Caveats {
		answer.Caveats = append(answer.Caveats, present.Item{Tag: "caveat", Tone: present.Warn, Text: text})
		caveats.Items = append(caveats.Items, present.Item{Tone: present.Warn, Text: text})
	}
	return &present.Document{Answer: answer, Sections: []present.Section{causes(c.Steady), differences(base.Summary, head.Summary), findingsOfBoth(base, head), sideBySide(base.Summary, head.Summary), caveats}}
}

func comparisonTone(c *goodput.Comparison) present.Tone {
	switch {
	case c.Steady != nil && *c.Steady.Ratio >= 1+goodput.SameWithin:
		return present.Bad
	case c.Steady != nil && *c.Steady.Ratio <= 1-goodput.SameWithin:
		return present.Good.WithCaveats(len(c.Caveats))
	}
	return present.Plain
}

// causes has a row for the whole change, and one for each of its causes.
func causes(steady *goodput.Steady) present.Section {
	if steady == nil {
		return present.Section{}
	}
	c := steady.Readable()
	table := present.NewTable("causes", "Causes", "Per "+c.Unit, "#Base", "#Head", "#Change")
	table.RowLimit = rowLimit
	add := func(name string, base, head float64) {
		table.Add(present.Name(name), present.Seconds(base), present.Seconds(head), present.Number(figure.AddedSeconds, head-base))
	}
	add("all but start-up and exit", *c.BaseS, *c.HeadS)
	for _, cause := range c.Causes {
		add(cause.Words(), cause.BaseS, cause.HeadS)
	}
	return present.Section{ID: "causes", Title: "Where did the time change?", In: present.Everywhere, Tables: present.Tables(table)}
}

// sideBySide has no ID, and so no CSV: each of its rows has another unit.
func sideBySide(base, head *goodput.Summary) present.Section {
	table := present.NewTable("", "The two runs", "Figure", "#Base", "#Head")
	table.Add(present.Name("Status"), present.Name(base.Status), present.Name(head.Status))
	table.Add(present.Name("Ranks"), present.Count(len(base.Ranks)), present.Count(len(head.Ranks)))
	table.Add(present.Name("Start-up"), present.Number(LongSeconds, base.JobRank().StartupS), present.Number(LongSeconds, head.JobRank().StartupS))
	table.Add(present.Name("Samples in a rank's step"), samplesAStep(base), samplesAStep(head))
	for _, f := range keyFigureList {
		table.Add(present.Name(f.name), f.of(leadingFigures(base)), f.of(leadingFigures(head)))
	}
	return present.Section{ID: "figures", Title: "How do their figures compare?", In: present.Page | present.Terminal, Tables: present.Tables(table)}
}

func findingsOfBoth(base, head Side) present.Section {
	section := present.Section{ID: "found", Title: "What was found in each run?", In: present.Everywhere}
	add := func(where string, side Side) {
		for _, f := range side.Findings {
			section.Items = append(section.Items, present.Item{Where: where, Text: f.Text})
		}
	}
	add("Head", head)
	add("Base", base)
	return section
}

func samplesAStep(s *goodput.Summary) present.Cell {
	if s.SamplesPerS == nil {
		return present.Absent
	}
	return present.Number(figure.AsNumber, *s.SamplesPerS*s.AvgStepS)
}
