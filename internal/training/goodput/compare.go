package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"stallwatch/internal/figure"
)

const (
	// SameWithin is the change below which two runs are called equally fast.
	SameWithin = 0.02
	fewSteps   = 20
)

// Comparison says whether one run got its work done faster than another, and why.
type Comparison struct {
	Text string `json:"text"`
	// Unit is the work by which times are divided: a kept step, or a million tokens where steps differ in size.
	Unit string `json:"unit"`
	// The wall time for one unit, and head's over base's. All are null if a run has kept no step.
	BaseS *float64 `json:"base_s"`
	HeadS *float64 `json:"head_s"`
	Ratio *float64 `json:"ratio"`
	// Causes add up to HeadS less BaseS, and come largest first.
	Causes  []Cause  `json:"causes"`
	Caveats []string `json:"caveats"`
}

// Cause is the seconds for each unit of work in one category or, with Phase, one part of the step.
type Cause struct {
	Cause  string  `json:"cause"`
	Phase  bool    `json:"is_phase"`
	BaseS  float64 `json:"base_s"`
	HeadS  float64 `json:"head_s"`
	AddedS float64 `json:"added_s"`
}

// Words name the cause in a sentence or a table.
func (c Cause) Words() string {
	switch {
	case !c.Phase:
		return Words(c.Cause)
	case c.Cause == Uncovered:
		return "the step outside its phases"
	}
	return "the " + c.Cause + " phase"
}

// Compare sets head against base, on the job's rank of each.
func Compare(baseRun, headRun *Summary) *Comparison {
	base, head := baseRun.JobRank(), headRun.JobRank()
	c := &Comparison{Unit: "step", Causes: []Cause{}, Caveats: []string{}}
	if base.StepCount == 0 || head.StepCount == 0 || base.StepTimeS == 0 {
		c.Text = "The runs cannot be compared until each has kept a step."
		return c
	}
	baseWork := float64(base.StepCount)
	headWork := float64(head.StepCount)
	baseTokens, headTokens := baseRun.tokensPerStep(), headRun.tokensPerStep()
	if baseTokens*baseWork >= 1 && headTokens*headWork >= 1 && math.Abs(headTokens/baseTokens-1) > SameWithin/2 {
		c.Unit = "million tokens"
		baseWork *= baseTokens / 1e6
		headWork *= headTokens / 1e6
	}
	c.BaseS = new(base.WallTimeS / baseWork)
	c.HeadS = new(head.WallTimeS / headWork)
	c.Ratio = new(*c.HeadS / *c.BaseS)

	byPhase := len(base.PhaseS) > 0 && len(head.PhaseS) > 0
	before := base.parts(byPhase)
	after := head.parts(byPhase)
	both := maps.Clone(before)
	maps.Copy(both, after)
	for cause := range both {
		const roundingError = 1e-9
		baseS := before[cause] / baseWork
		headS := after[cause] / headWork
		cause.BaseS = baseS
		cause.HeadS = headS
		cause.AddedS = headS - baseS
		if max(baseS, headS) / *c.BaseS > roundingError {
			c.Causes = append(c.Causes, cause)
		}
	}
	slices.SortFunc(c.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(math.Abs(b.AddedS), math.Abs(a.AddedS)), cmp.Compare(a.Words(), b.Words()))
	})
	c.Text = c.verdict((head.StepTimeS / headWork) / (base.StepTimeS / baseWork))
	c.addCaveats(baseRun, headRun)
	return c
}

// tokensPerStep is the lowest rank's, which may be the only one to report them.
func (s *Summary) tokensPerStep() float64 {
	if s.TokensPerS == nil {
		return 0
	}
	return *s.TokensPerS * s.AvgStepS
}

// parts splits the wall time. Phases are timed over lost steps too, so the kept steps are split in the same proportions.
func (k *Rank) parts(byPhase bool) map[Cause]float64 {
	parts := map[Cause]float64{}
	for _, name := range k.Breakdown.Categories() {
		parts[Cause{Cause: name}] = k.Breakdown[name]
	}
	if byPhase {
		delete(parts, Cause{Cause: Step})
		rest := k.StepTimeS
		for _, name := range slices.Sorted(maps.Keys(k.PhaseS)) {
			kept := k.PhaseS[name] * share(k.StepTimeS, k.Breakdown.Stepping())
			parts[Cause{Cause: name, Phase: true}] = kept
			rest -= kept
		}
		parts[Cause{Cause: Uncovered, Phase: true}] += rest
	}
	return parts
}

func (c *Comparison) verdict(stepRatio float64) string {
	change := *c.Ratio - 1
	text := fmt.Sprintf("About as fast: %s of wall time per %s, against %s.", figure.Seconds(*c.HeadS), c.Unit, figure.Seconds(*c.BaseS))
	if math.Abs(change) >= SameWithin {
		word, amount := "Slower", "more"
		if change < 0 {
			word = "Faster"
			amount = "less"
		}
		text = fmt.Sprintf("%s: %s %s wall time per %s", word, figure.Percent(math.Abs(change)), amount, c.Unit)
		if at := slices.IndexFunc(c.Causes, func(cause Cause) bool { return cause.AddedS*change > 0 }); at >= 0 {
			degree := "led by"
			if c.Causes[at].AddedS/(*c.HeadS-*c.BaseS) > 0.5 {
				degree = "mostly in"
			}
			text += fmt.Sprintf(", %s %s", degree, c.Causes[at].Words())
		}
		text += "."
	}
	switch {
	case stepRatio <= 1-SameWithin && change > -SameWithin:
		text += fmt.Sprintf(" The steps themselves take %s less, but other time makes up for it.", figure.Percent(1-stepRatio))
	case stepRatio <= 1-SameWithin:
		text += fmt.Sprintf(" The steps themselves take %s less.", figure.Percent(1-stepRatio))
	case stepRatio >= 1+SameWithin:
		text += fmt.Sprintf(" The steps themselves take %s more.", figure.Percent(stepRatio-1))
	}
	return text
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
	note(least < fewSteps, "One run has only %s.", figure.Plural(int(least), "step"))
	note(most > 2*least, "One run has %s as many steps, so start-up and other one-off costs weigh less in it.", figure.Times(float64(most)/float64(least)))
	note(len(base.Ranks) != len(head.Ranks), "The runs have %d and %d ranks, and these figures are for one rank's work.", len(base.Ranks), len(head.Ranks))
	note(differ(base.Device, head.Device), "The devices differ: %s and %s.", base.Device, head.Device)
	note(differ(base.Timing, head.Timing), "The timing differs: %s and %s. Sync timing slows the steps that it measures.", base.Timing, head.Timing)
	note(base.Restarts != head.Restarts, "Base had %s and head %d, which may be luck.", figure.Plural(base.Restarts, "restart"), head.Restarts)
	note(base.Dropped+head.Dropped > 0, "Some records were dropped.")
	ended := []Status{Finished, Failed}
	note(!slices.Contains(ended, base.Status) || !slices.Contains(ended, head.Status), "A run has not ended, so these figures may change.")
}
