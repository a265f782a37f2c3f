package rundoc

import (
	"fmt"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// asMFU keeps a small MFU from reading as none.
var asMFU = figure.Unit{Name: "share", Format: func(mfu float64) string {
	if mfu > 0 && mfu < 0.0005 {
		return "under 0.1%"
	}
	return figure.Percent(mfu)
}}

// keyFigure is one of the numbers by which a run is judged.
type keyFigure struct {
	name string
	of   func(*goodput.Rank) present.Cell
}

// keyFigureList makes the figures under a run's answer, the columns of its ranks, and the rows of two runs side by side.
var keyFigureList = []keyFigure{
	{"Goodput", func(k *goodput.Rank) present.Cell { return present.Share(k.Goodput) }},
	{"Wall time", func(k *goodput.Rank) present.Cell { return present.Number(LongSeconds, k.WallTimeS) }},
	{"Steps kept", keptSteps},
	{"Mean step", func(k *goodput.Rank) present.Cell { return MeanStep(k.StepCount, k.AvgStepS) }},
	{"Tokens a second", func(k *goodput.Rank) present.Cell { return present.Optional(figure.AsNumber, k.TokensPerS) }},
	{"MFU", mfu},
	{"Restarts", func(k *goodput.Rank) present.Cell { return present.Count(k.Restarts) }},
}

// leadingFigures has the job's goodput. Its other figures are the lowest rank's, whose steps the charts show.
func leadingFigures(s *goodput.Summary) *goodput.Rank {
	leading := s.Rank
	leading.Goodput = s.Job.Goodput
	return &leading
}

func keyFigures(s *goodput.Summary) []present.Figure {
	var figures []present.Figure
	leading := leadingFigures(s)
	for _, f := range keyFigureList {
		cell := f.of(leading)
		figures = append(figures, present.Figure{Name: f.name, Value: cell.Text, Remark: cell.More().Remark})
	}
	return figures
}

func keptSteps(k *goodput.Rank) present.Cell {
	cell := present.Count(k.StepCount)
	if k.LostSteps > 0 {
		return cell.With(present.Extras{Remark: figure.Count(int(k.LostSteps)) + " lost"})
	}
	return cell
}

// withWaits counts a rank's waits for data and its idle time between steps into its step time and rates.
// A rank that comes late to its steps has the shortest, since the others wait for it inside theirs.
func withWaits(k goodput.Rank) *goodput.Rank {
	stepping := k.Breakdown.Stepping()
	if stepping <= 0 {
		return &k
	}
	times := (stepping + k.Breakdown[goodput.DataLoading] + max(0, k.Breakdown[goodput.Idle]-k.StartupS)) / stepping
	k.AvgStepS *= times
	for _, rate := range []**float64{&k.TokensPerS, &k.MFU} {
		if *rate != nil {
			*rate = new(**rate / times)
		}
	}
	return &k
}

// MeanStep is absent where no step was kept.
func MeanStep(steps int64, mean float64) present.Cell {
	if steps == 0 {
		return present.Absent
	}
	return present.Seconds(mean)
}

func mfu(k *goodput.Rank) present.Cell {
	cell := present.Optional(asMFU, k.MFU)
	if k.MFU != nil && k.MFUDoubt != "" {
		return cell.With(present.Extras{Remark: "doubtful"})
	}
	if k.MFU != nil && k.PeakAssumed {
		return cell.With(present.Extras{Remark: "assumed peak"})
	}
	return cell
}

// pace is the steps, tokens and MFU on one line.
func pace(s *goodput.Summary) string {
	parts := []string{figure.Plural(int(s.StepCount), "step")}
	if s.StepCount > 0 {
		parts[0] += " of " + figure.Seconds(s.AvgStepS)
	}
	if s.LostSteps > 0 {
		parts = append(parts, figure.Count(int(s.LostSteps))+" lost")
	}
	if s.Restarts > 0 {
		parts = append(parts, figure.Plural(s.Restarts, "restart"))
	}
	if s.TokensPerS != nil {
		parts = append(parts, figure.Number(*s.TokensPerS)+" tokens/s")
	}
	if s.MFU != nil {
		parts = append(parts, "MFU "+mfu(&s.Rank).Remarked())
	}
	if len(s.Ranks) > 1 {
		parts = append(parts, fmt.Sprintf("rank %d of %d ranks", s.Number, len(s.Ranks)))
	}
	if s.Timing != "" {
		parts = append(parts, s.Timing+" timing")
	}
	return strings.Join(parts, ", ") + "."
}
