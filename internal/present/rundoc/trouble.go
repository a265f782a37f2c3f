package rundoc

import (
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/trouble"
)

// A page shows so many groups of ranks, and so many frames of each. The JSON has them all.
const (
	shownStacks = 8
	shownFrames = 12
)

// leadWithTrouble puts a stall or a failure before the goodput, since that is what the reader came for.
func leadWithTrouble(a *present.Answer, s *goodput.Summary) {
	var text string
	switch {
	case s.Stall != nil:
		text = fmt.Sprintf("Stalled for %s. %s", goodput.Duration(s.Stall.Seconds), s.Stall.Text)
	case s.Failure != nil:
		text = "Failed. " + firstAndLastLine(s.Failure.Text)
	default:
		return
	}
	a.Details = append([]present.Item{{Text: a.Text}}, a.Details...)
	a.Text = text
}

// firstAndLastLine shortens an error that holds a traceback.
func firstAndLastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) == 1 {
		return text
	}
	return lines[0] + " … " + strings.TrimSpace(lines[len(lines)-1])
}

// stacks shows the stall that goes on, or else the last.
func stacks(s *goodput.Summary) present.Section {
	stall, title := s.Stall, "Where is each rank stuck?"
	if stall == nil && len(s.PastStalls) > 0 {
		stall, title = &s.PastStalls[len(s.PastStalls)-1], "Where was each rank in the last stall?"
	}
	if stall == nil {
		return present.Section{}
	}
	table := present.NewTable("stacks", "Stacks", "Ranks", "Frame")
	if ranks := blamedWithoutStack(stall); len(ranks) > 0 {
		table.Add(present.Name(trouble.Named(ranks)), present.Prose(whyNoStack))
	}
	for _, group := range stall.Stacks[:min(len(stall.Stacks), shownStacks)] {
		ranks := present.Name(trouble.Named(group.Ranks))
		for _, frame := range group.Frames[:min(len(group.Frames), shownFrames)] {
			table.Add(ranks, present.Prose(frame))
		}
	}
	intro := fmt.Sprintf("The stall began at %s UTC. Equal stacks are shown once, the blamed ranks' first, each from its innermost frame.", instant(stall.StartNS).Text)
	return present.Section{ID: "stacks", Title: title, Intro: intro, In: present.Page, Tables: present.Tables(table)}
}

const whyNoStack = "No stack arrived. None comes from a process that is stopped or gone, from a host that is cut off, " +
	"or from a script that holds the interpreter's lock and handles SIGURG itself."

func blamedWithoutStack(stall *goodput.Stall) []int {
	return slices.DeleteFunc(slices.Clone(stall.Ranks), func(rank int) bool {
		return slices.ContainsFunc(stall.Stacks, func(group trouble.Group) bool { return slices.Contains(group.Ranks, rank) })
	})
}

// lastFailure has what the answer has no room for, and stays after a restart.
func lastFailure(s *goodput.Summary) present.Section {
	f := s.LastFailure
	if f == nil {
		return present.Section{}
	}
	section := present.Section{ID: "failure", Title: "Why did it fail?", In: present.Page}
	if s.Failure == nil {
		section.Title = "Why did an earlier attempt fail?"
	}
	if s.Failure == nil || firstAndLastLine(f.Text) != f.Text {
		section.Items = present.Texts(f.Text)
	}
	table := present.NewTable("last-frames", "Last frames", "Last frames, the innermost first")
	for _, frame := range f.Frames {
		table.Add(present.Prose(frame))
	}
	section.Tables = present.Tables(table)
	return section
}

func checkpointAdvice(s *goodput.Summary) []present.Item {
	a := s.CheckpointAdvice
	if a == nil {
		return nil
	}
	const enoughFailures = 5
	text := fmt.Sprintf("A checkpoint about every %s would lose the least: a save takes %s, and the job ran %s for each failure. This rests on %s",
		goodput.Duration(a.IntervalS), goodput.Duration(a.SaveS), goodput.Duration(a.BetweenFailuresS), figure.Plural(a.Failures, "failure"))
	if a.Failures < enoughFailures {
		text += ", so it is rough"
	}
	return present.Texts(text + ".")
}
