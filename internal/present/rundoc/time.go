package rundoc

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/stats"
	"stallwatch/internal/training/goodput"
)

func breakdown(s *goodput.Summary) present.Section {
	table := present.NewTable("breakdown", "Time by category", "Category", "#Time", "#Share")
	table.Folded = true
	table.RowLimit = rowLimit
	job := s.Job.Breakdown
	for _, category := range job.Categories() {
		name := present.Name(goodput.Words(category)).With(present.Extras{Series: category})
		table.Add(name, present.Number(LongSeconds, job[category]), present.Share(job.Share(category)))
	}
	return present.Section{ID: "breakdown", Title: "Where did the wall time go?", In: present.Everywhere, Tables: present.Tables(table)}
}

// idleLineShare is the share of wall time below which a line is not worth a row.
const idleLineShare = 0.005

func idleSources(s *goodput.Summary) present.Section {
	table := present.NewTable("idle-sources", "Idle time by line", "Idle in", "#Time", "#Of wall time")
	table.RowLimit = present.Limit{Most: 5, Noun: "line"}
	for _, source := range s.IdleSources {
		part := stats.Finite(source.Seconds / s.Job.Breakdown[goodput.WallTime])
		if part != nil && *part >= idleLineShare {
			table.Add(present.Name(source.Where), present.Number(LongSeconds, source.Seconds), present.Share(*part))
		}
	}
	intro := "What the trainer ran between steps and micro-batches, outside any span, from samples of its stack. Start-up is left out."
	return present.Section{ID: "idle", Title: "Which lines take the idle time?", Intro: intro, In: present.Everywhere, Tables: present.Tables(table)}
}

// resumedFrom puts a loss basis into words.
var resumedFrom = map[goodput.LossBasis]string{
	goodput.ByStepNumbers:   "its step number",
	goodput.ByLoadedSave:    "a save",
	goodput.ByNothingLoaded: "nothing",
	goodput.ByGuess:         "not seen",
}

func instant(ns int64) present.Cell {
	return present.Name(time.Unix(0, ns).UTC().Format("2 Jan 15:04:05"))
}

func exitCode(code *int) present.Cell {
	cell := present.Optional(figure.AsCount, code)
	if code != nil && *code != 0 {
		cell.Tone = present.Bad
	}
	return cell
}

func attempts(s *goodput.Summary) present.Section {
	table := present.NewTable("attempts", "Attempts", "Attempt", "Started (UTC)", "#Ran for", "#Steps", "#Exit code")
	if len(s.Attempts) > 1 {
		table.AddColumns(0, "Resumed from")
	}
	for i, a := range s.Attempts {
		steps := present.Absent
		if a.FirstStep != nil {
			steps = present.Name(fmt.Sprintf("%d to %d", *a.FirstStep, *a.LastStep))
		}
		// Without the trainer's own numbers, each attempt counts from 1.
		if a.FirstStep != nil && a.LossBasis != "" && a.LossBasis != goodput.ByStepNumbers {
			steps = present.Name(figure.Count(int(*a.LastStep-*a.FirstStep+1)) + " more")
		}
		cells := []present.Cell{present.Count(i + 1), instant(a.StartNS), present.Number(LongSeconds, float64(a.EndNS-a.StartNS)/1e9), steps, exitCode(a.ExitCode)}
		if words, isKnown := resumedFrom[a.LossBasis]; isKnown {
			cells = append(cells, present.Name(words))
		}
		table.Add(cells...)
	}
	return present.Section{ID: "attempts", Title: "When did it run?", In: present.Page, Tables: present.Tables(table), Notes: checkpointAdvice(s)}
}

// phases has a row for each phase, and one for what they leave uncovered.
func phases(s *goodput.Summary) present.Section {
	if s.UncoveredS == nil {
		return present.Section{}
	}
	ofSteps := func(seconds float64) present.Cell {
		return present.Optional(figure.AsShare, stats.Finite(seconds/s.Breakdown.Stepping()))
	}
	table := present.NewTable("phases", "Phases", "Phase", "#Count", "#Total", "#Mean", "#p95", "#Of step time")
	table.RowLimit = rowLimit
	for _, p := range s.Phases {
		table.Add(present.Name(p.Name), present.Count(p.Count), present.Number(LongSeconds, p.TotalS), present.Seconds(p.MeanS), present.Seconds(p.P95S), ofSteps(p.InStepS))
	}
	if steps := s.StepCount + s.LostSteps; steps > 0 {
		uncovered := *s.UncoveredS
		table.Add(present.Name(goodput.Uncovered), present.Absent, present.Number(LongSeconds, uncovered), present.Seconds(uncovered/float64(steps)), present.Absent, ofSteps(uncovered))
	}
	intro := "Over all steps, lost ones too. " + goodput.Uncovered + " is the part of a step that no phase covers."
	if len(s.Ranks) > 1 {
		intro += fmt.Sprintf(" On rank %d.", s.Number)
	}
	return present.Section{ID: "phases", Title: "Where does a step's time go?", Intro: intro, In: present.Everywhere, Tables: present.Tables(table)}
}

// A page shows this many ranks before their table scrolls. A straggler beyond them is moved to its top.
const ranksInView = 10

func ranks(s *goodput.Summary) present.Section {
	if len(s.Ranks) < 2 {
		return present.Section{}
	}
	straggles := func(k goodput.Rank) bool {
		return slices.ContainsFunc(s.Findings, func(f goodput.Finding) bool { return f.Kind == "straggler" && *f.Rank == k.Number })
	}
	ordered := s.Ranks
	if at := slices.IndexFunc(ordered, straggles); at >= ranksInView {
		ordered = slices.Concat(ordered[at:at+1], ordered[:at], ordered[at+1:])
	}
	table := present.NewTable("ranks", "Ranks", "Rank", "Host")
	for _, f := range keyFigureList {
		table.AddColumns(0, "#"+f.name)
	}
	table.AddColumns(0, "#Data loading", "#Exit code")
	for _, k := range ordered {
		number := present.Name(strconv.Itoa(k.Number))
		if straggles(k) {
			number = number.Toned(present.Warn).With(present.Extras{Remark: "straggler"})
		}
		cells := []present.Cell{number, present.Name(k.Host)}
		for _, f := range keyFigureList {
			cells = append(cells, f.of(withWaits(k)))
		}
		table.Add(append(cells, present.Share(k.Breakdown.Share(goodput.DataLoading)), exitCode(k.ExitCode))...)
	}
	intro := "Here the mean step, tokens and MFU include the waits for data and the idle time between steps, so that a rank which keeps the others waiting does not look fast."
	return present.Section{ID: "ranks", Title: "Does one rank hold up the others?", Intro: intro, In: present.Page, Tables: present.Tables(table)}
}
