// Package rundoc builds the documents of the second flow: a training run, and two runs side by side.
package rundoc

import (
	"fmt"
	"slices"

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
			idleSources(s),
			{ID: "steps", Title: "How long did the steps take?", In: present.Page},
			{ID: "phases-over-steps", Title: "Which phase changed?", In: present.Page},
			phases(s),
			profiles,
		}
	}
	sections = append([]present.Section{stacks(s), lastFailure(s), byHand(s)}, sections...)
	sections = append(sections, ranks(s))
	if detail != nil {
		sections = append(sections, metrics(detail))
		sections = append(sections, hardware(detail)...)
		sections = append(sections, events(detail))
	}
	sections = append(sections, about(s), findings(s), approximation(s))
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
	if s.HasSteps() {
		a.Figures = keyFigures(s)
	} else {
		a.Details = append(a.Details, present.Item{Text: "Goodput appears here as steps arrive.", In: present.Page})
	}
	if len(s.Ranks) > 1 {
		text := fmt.Sprintf("Goodput and the breakdown are those of rank %d, which has the lowest goodput. The other figures are rank %d's.", s.Job.Rank, s.Number)
		if s.Job.Rank == s.Number {
			text = fmt.Sprintf("The figures are those of rank %d, which has the lowest goodput.", s.Number)
		}
		a.Details = append(a.Details, present.Item{Text: text})
	}
	if s.JobRank().LossIsGuess {
		a.Details = append(a.Details, present.Item{Text: "The progress that restarts lost is a guess: which checkpoint was loaded could not be seen."})
	}
	for _, f := range s.Findings {
		if s.Stall == nil || f.Kind != goodput.StallFinding { // else it leads
			a.Caveats = append(a.Caveats, present.Item{Tag: present.Words(f.Kind), Tone: present.Warn, Text: f.Text})
		}
	}
	leadWithTrouble(&a, s)
	return a
}

func tone(s *goodput.Summary) present.Tone {
	const goodGoodput = 0.9
	switch {
	case s.Status == goodput.Failed || s.Status == goodput.Stalled:
		return present.Bad
	case len(s.Findings) > 0 || s.Status == goodput.Silent:
		return present.Warn
	case s.Job.Goodput >= goodGoodput:
		return present.Good
	}
	return present.Plain
}

// StatusWord is a status as a page shows it.
func StatusWord(status goodput.Status, isStarting bool) string {
	if status == goodput.Running && isStarting {
		return "starting"
	}
	return string(status)
}

// StatusTone is that of a run's status, wherever it is shown.
func StatusTone(status goodput.Status) present.Tone {
	switch status {
	case goodput.Failed, goodput.Stalled:
		return present.Bad
	case goodput.Silent:
		return present.Warn
	case goodput.Running:
		return present.Good
	default:
		return present.Plain
	}
}

// byHand shows how to mark steps, where automatic timing finds none or cannot be trusted.
func byHand(s *goodput.Summary) present.Section {
	isUnclear := slices.ContainsFunc(s.Findings, func(f goodput.Finding) bool { return f.Kind == goodput.UnclearLoop })
	if (s.HasSteps() || s.Failure != nil) && !isUnclear {
		return present.Section{}
	}
	section := present.Section{ID: "by-hand", Title: "How is a step marked by hand?", Heading: "To mark a step by hand", In: present.Page}
	if isUnclear {
		section.In = present.Everywhere
	}
	section.Items = []present.Item{
		{Text: "At the top of the script:", Code: "import stallwatch"},
		{Text: "Around each update, with the passes that lead to it:", Code: "with stallwatch.step():"},
	}
	return section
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
