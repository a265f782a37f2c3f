package goodput

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// Duration is figure.Seconds, in minutes or hours when it is long.
func Duration(s float64) string {
	switch {
	case math.Abs(s) >= 2*3600:
		return figure.Number(s/3600) + " h"
	case math.Abs(s) >= 2*60:
		return figure.Number(s/60) + " min"
	}
	return figure.Seconds(s)
}

// Words are a category's name in a sentence or a table.
func Words(category string) string {
	switch category {
	case Step:
		return "training steps"
	case Checkpoint:
		return "checkpoints"
	case Eval:
		return "evaluation"
	case Idle:
		return "idle time"
	case Stalling:
		return "stalls"
	case Restart:
		return "restarts"
	case DataLoading, LostProgress, "training_preparation":
		return strings.ReplaceAll(category, "_", " ")
	}
	return category
}

// idleLineShare is the share of wall time from which the verdict names a line that idle time goes to.
const idleLineShare = 0.03

// Verdict is the job in a few sentences.
func (s *Summary) Verdict() string {
	switch {
	case s.WallTimeS == 0:
		return "Nothing has been timed."
	case !s.HasSteps():
		return fmt.Sprintf("No step has been timed in %s.", Duration(s.WallTimeS))
	}
	k := s.JobRank()
	text := fmt.Sprintf("Goodput is %s: %s of %s was training.", figure.Percent(k.Goodput), Duration(k.StepTimeS), Duration(k.WallTimeS))
	if rest := k.Breakdown.Categories()[1:]; len(rest) > 0 && k.Breakdown.Share(rest[0]) >= 0.005 {
		text += fmt.Sprintf(" The largest loss is %s, at %s", Words(rest[0]), figure.Percent(k.Breakdown.Share(rest[0])))
		if rest[0] == Idle && k.idlesAtStart() {
			text += ", mostly in start-up"
		}
		text += "."
	}
	if len(s.IdleSources) > 0 {
		line := s.IdleSources[0]
		if part := share(line.Seconds, k.WallTimeS); part >= idleLineShare {
			text += fmt.Sprintf(" %s is in %s.", figure.Percent(part), line.Where)
		}
	}
	return text
}

// HasSteps reports whether any rank has timed a step, kept or lost.
func (s *Summary) HasSteps() bool {
	return slices.ContainsFunc(s.Ranks, func(k Rank) bool { return k.StepCount+k.LostSteps > 0 })
}

// idlesAtStart tells whether most idle time came before the first steps. That time is not recorded, so it takes
// the larger of two lower bounds: the time before any span, and the start-up less all the time in spans outside steps.
func (k *Rank) idlesAtStart() bool {
	inSpans := k.inSpansS() - k.Breakdown.Stepping()
	return max(k.BeforeSpansS, k.StartupS-inSpans) > k.Breakdown[Idle]/2
}

// Uncovered names the part of the step that no phase covers.
const Uncovered = "(no phase)"
