// Package rundoc builds the documents of the second flow: a training run, and two runs side by side.
package rundoc

import (
	"fmt"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// Units that only runs have.
var (
	// LongSeconds turns to minutes and hours.
	LongSeconds = figure.Unit{Name: "s", Format: goodput.Duration}
	// rowLimit is the room in a review comment.
	rowLimit = present.Limit{Most: 12, Noun: "row"}
)

// Document lists a run's sections in the order that every output has them. Only a page needs the detail, which may be nil.
func Document(s *goodput.Summary, detail *goodput.Detail) *present.Document {
	var sections []present.Section
	if s.WallTimeS > 0 {
		sections = []present.Section{
			breakdown(s),
			attempts(s),
			{ID: "steps", Title: "How long did the steps take?", In: present.Page},
			{ID: "phases-over-steps", Title: "Which phase changed?", In: present.Page},
			phases(s),
		}
	}
	sections = append(sections, ranks(s))
	if detail != nil {
		sections = append(sections, metrics(detail))
		sections = append(sections, hardware(detail)...)
		sections = append(sections, events(detail))
	}
	sections = append(sections, findings(s), approximation(s))
	return &present.Document{Answer: answer(s), Sections: sections}
}

func answer(s *goodput.Summary) present.Answer {
	a := present.Answer{Text: s.Verdict(), Tone: tone(s)}
	if s.WallTimeS > 0 {
		a.Details = []present.Item{
			{Text: fmt.Sprintf("Status: %s.", s.Status), In: present.Comment},
			{Text: pace(s), In: present.Terminal | present.Comment},
		}
	}
	if s.StepCount+s.LostSteps == 0 {
		a.Details = append(a.Details, present.Item{Text: "Goodput appears here as steps arrive. To time a step, put it under “with stallwatch.step():”.", In: present.Page})
	} else {
		a.Figures = keyFigures(s)
	}
	if len(s.Ranks) > 1 {
		a.Details = append(a.Details, present.Item{Text: fmt.Sprintf("The figures are those of rank %d. Findings cover all ranks.", s.Number), In: present.Page})
	}
	for _, f := range s.Findings {
		a.Caveats = append(a.Caveats, present.Item{Tag: present.Words(f.Kind), Tone: present.Warn, Text: f.Text})
	}
	return a
}

func tone(s *goodput.Summary) present.Tone {
	const goodGoodput = 0.9
	switch {
	case s.Status == goodput.Failed:
		return present.Bad
	case len(s.Findings) > 0 || s.Status == goodput.Silent:
		return present.Warn
	case s.Goodput >= goodGoodput:
		return present.Good
	}
	return present.Plain
}

// StatusTone is that of a run's status, wherever it is shown.
func StatusTone(status goodput.Status) present.Tone {
	switch status {
	case goodput.Failed:
		return present.Bad
	case goodput.Silent:
		return present.Warn
	case goodput.Running:
		return present.Good
	default:
		return present.Plain
	}
}

// findings end a terminal's summary and a comment. A page has them under its answer.
func findings(s *goodput.Summary) present.Section {
	section := present.Section{In: present.Terminal | present.Comment}
	for _, f := range s.Findings {
		section.Items = append(section.Items, present.Item{Tone: present.Warn, Text: f.Text})
	}
	return section
}

func approximation(s *goodput.Summary) present.Section {
	section := present.Section{In: present.Terminal}
	if s.Approximate {
		section.Notes = present.Texts("A restart or a late record reached back past the detail kept in memory, so these figures are approximate.")
	}
	return section
}
