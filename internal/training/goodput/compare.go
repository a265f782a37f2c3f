package goodput

import (
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/figure"
)

const (
	// SameWithin is the change below which two runs are called equally fast.
	SameWithin = 0.02
	fewSteps   = 20
)

// Comparison says whether one run got its work done faster than another, and why. It takes the job's rank of each.
type Comparison struct {
	Text string `json:"text"`
	// PerUnit is all wall time for a kept step, or for a million of one rank's tokens where steps differ in size.
	PerUnit
	// Steady is what Text tells of. It is null if a run has kept no step.
	Steady  *Steady  `json:"steady"`
	Caveats []string `json:"caveats"`
}

// Steady is the time from each attempt's first step on, for a token or a sample of the whole job, or else for a step.
type Steady struct {
	PerUnit
	StartupAddedS float64 `json:"startup_added_s"`
}

// Compare sets head against base.
func Compare(baseRun, headRun *Summary) *Comparison {
	base, head := baseRun.JobRank(), headRun.JobRank()
	c := &Comparison{PerUnit: PerUnit{Unit: "step", Causes: []Cause{}}, Caveats: []string{}}
	if base.StepCount == 0 || head.StepCount == 0 || base.StepTimeS == 0 || head.StepTimeS == 0 {
		c.Text = "The runs cannot be compared until each has kept a step."
		return c
	}
	byPhase := len(base.PhaseS) > 0 && len(head.PhaseS) > 0
	unit, baseWork, headWork := "step", float64(base.StepCount), float64(head.StepCount)
	baseTokens, headTokens := baseRun.tokensPerStep(), headRun.tokensPerStep()
	if baseTokens*baseWork >= 1 && headTokens*headWork >= 1 && math.Abs(headTokens/baseTokens-1) > SameWithin/2 {
		unit = "million tokens"
		baseWork *= baseTokens / 1e6
		headWork *= headTokens / 1e6
	}
	c.PerUnit = newPerUnit(unit, spent{base.parts(byPhase), base.WallTimeS, baseWork}, spent{head.parts(byPhase), head.WallTimeS, headWork})

	unit, baseWork, headWork = commonWork(baseRun, headRun)
	c.Steady = &Steady{
		PerUnit:       newPerUnit(unit, spent{base.steadyParts(byPhase), base.steadyS(), baseWork}, spent{head.steadyParts(byPhase), head.steadyS(), headWork}),
		StartupAddedS: head.StartupS - base.StartupS,
	}
	c.Text = c.Steady.verdict((head.StepTimeS/headWork)/(base.StepTimeS/baseWork)) + startupSentence(base, head)
	c.addCaveats(baseRun, headRun)
	return c
}

func (k *Rank) steadyS() float64 { return max(k.StepTimeS, k.WallTimeS-k.StartupS-k.ShutdownS) }

// tokensPerStep is the lowest rank's, which may be the only one to report them.
func (s *Summary) tokensPerStep() float64 {
	if s.TokensPerS == nil {
		return 0
	}
	return *s.TokensPerS * s.AvgStepS
}

// workRates are the units of work that a rank can report.
var workRates = map[string]func(*Rank) *float64{
	"token":  func(k *Rank) *float64 { return k.TokensPerS },
	"sample": func(k *Rank) *float64 { return k.SamplesPerS },
}

// totalWork adds a unit up over the kept steps of all ranks, and counts the ranks that reported it.
func (s *Summary) totalWork(unit string) (total float64, ranks int) {
	for i := range s.Ranks {
		if rate := workRates[unit](&s.Ranks[i]); rate != nil {
			total += *rate * s.Ranks[i].StepTimeS
			ranks++
		}
	}
	return total, ranks
}

// commonWork is the best unit that both runs have, and how many of it each did.
func commonWork(base, head *Summary) (unit string, baseWork, headWork float64) {
	for _, unit := range []string{"token", "sample"} {
		baseWork, _ = base.totalWork(unit)
		headWork, _ = head.totalWork(unit)
		if baseWork >= 1 && headWork >= 1 && !math.IsInf(baseWork+headWork, 0) {
			return unit, baseWork, headWork
		}
	}
	return "step", float64(base.JobRank().StepCount), float64(head.JobRank().StepCount)
}

// Readable gives the figures for as much work as takes a time that people can read.
func (s *Steady) Readable() PerUnit {
	const million = 1e6
	if s.Unit != "token" {
		return s.PerUnit
	}
	scaled := PerUnit{Unit: "million tokens", BaseS: new(*s.BaseS * million), HeadS: new(*s.HeadS * million), Ratio: s.Ratio}
	for _, cause := range s.Causes {
		cause.BaseS *= million
		cause.HeadS *= million
		cause.AddedS *= million
		scaled.Causes = append(scaled.Causes, cause)
	}
	return scaled
}

func (s *Steady) verdict(stepRatio float64) string {
	change := *s.Ratio - 1
	shown := s.Readable()
	text := fmt.Sprintf("About as fast: %s per %s, against %s.", figure.Seconds(*shown.HeadS), shown.Unit, figure.Seconds(*shown.BaseS))
	if math.Abs(change) >= SameWithin {
		word, amount := "Slower", "more"
		if change < 0 {
			word = "Faster"
			amount = "less"
		}
		text = fmt.Sprintf("%s: %s %s time per %s", word, figure.Percent(math.Abs(change)), amount, s.Unit)
		if at := slices.IndexFunc(s.Causes, func(cause Cause) bool { return cause.AddedS*change > 0 }); at >= 0 {
			degree := "led by"
			if s.Causes[at].AddedS/(*s.HeadS-*s.BaseS) > 0.5 {
				degree = "mostly in"
			}
			text += fmt.Sprintf(", %s %s", degree, s.Causes[at].Words())
		}
		text += "."
	}
	switch {
	case math.Abs(stepRatio-*s.Ratio) < SameWithin/2:
	case stepRatio <= 1-SameWithin && change > -SameWithin:
		text += fmt.Sprintf(" Within steps alone it is %s less, but other time makes up for it.", figure.Percent(1-stepRatio))
	case stepRatio <= 1-SameWithin:
		text += fmt.Sprintf(" Within steps alone it is %s less.", figure.Percent(1-stepRatio))
	case stepRatio >= 1+SameWithin:
		text += fmt.Sprintf(" Within steps alone it is %s more.", figure.Percent(stepRatio-1))
	}
	return text
}

// startupSentence starts with a space. It is "" for a difference under a second, or under a tenth.
func startupSentence(base, head *Rank) string {
	if math.Abs(head.StartupS-base.StartupS) < max(1, base.StartupS/10) {
		return ""
	}
	return fmt.Sprintf(" Apart from that, start-up took %s, against %s.", Duration(head.StartupS), Duration(base.StartupS))
}

func (c *Comparison) addCaveats(base, head *Summary) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			c.Caveats = append(c.Caveats, fmt.Sprintf(format, args...))
		}
	}
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	least := min(base.StepCount, head.StepCount)
	most := max(base.StepCount, head.StepCount)
	unit := c.Steady.Unit
	note(unit == "step", "The work in a step is unknown, so a smaller batch would read as faster. Report tokens or samples in both runs.")
	note(least < fewSteps, "One run has only %s.", figure.Plural(int(least), "step"))
	note(most > 2*least, "One run has %s as many steps, so one-off costs weigh less in it.", figure.Times(float64(most)/float64(least)))
	if unit == "step" {
		note(len(base.Ranks) != len(head.Ranks), "The runs have %d and %d ranks, so their steps may differ in size.", len(base.Ranks), len(head.Ranks))
	} else {
		_, baseRanks := base.totalWork(unit)
		_, headRanks := head.totalWork(unit)
		note(len(base.Ranks) != len(head.Ranks), "The runs have %d and %d ranks, whose %ss were added up. That overcounts ranks that share a batch, as in tensor parallelism.",
			len(base.Ranks), len(head.Ranks), unit)
		note(baseRanks < len(base.Ranks) || headRanks < len(head.Ranks), "Only some ranks report %ss, so they may not be those of the whole job.", unit)
	}
	note(differ(base.Device, head.Device), "The devices differ: %s and %s.", base.Device, head.Device)
	note(differ(base.Timing, head.Timing), "The timing differs: %s and %s. Sync timing slows the steps that it measures.", base.Timing, head.Timing)
	note(base.Restarts != head.Restarts, "Base had %s and head %d, which may be luck.", figure.Plural(base.Restarts, "restart"), head.Restarts)
	baseStall, headStall := base.Job.Breakdown[Stalling], head.Job.Breakdown[Stalling]
	note(baseStall+headStall > 0, "Base was stalled for %s and head for %s, which is counted, and may be luck.", Duration(baseStall), Duration(headStall))
	note(base.Dropped+head.Dropped > 0, "Some records were dropped.")
	ended := []Status{Finished, Failed}
	note(!slices.Contains(ended, base.Status) || !slices.Contains(ended, head.Status), "A run has not ended, so these figures may change.")
}
