package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
)

// Stage is one stage's log lines for one owner.
type Stage struct {
	Deployment Label   `json:"deployment"`
	Scenario   Label   `json:"scenario"`
	Stage      string  `json:"stage"`
	Count      int     `json:"count"`
	MeanS      float64 `json:"mean_s"`
	IsTotal    bool    `json:"is_total"`
	// Within is the logged stage that is known to contain this one.
	Within Label `json:"within"`

	calls float64
}

// StageDelta is how much longer a stage takes than on the baseline.
type StageDelta struct {
	Stage  string  `json:"stage"`
	AddedS float64 `json:"added_s"`
}

func (r *Report) addStages(stages []facts.Stage) {
	type key struct {
		facts.Owner
		name string
	}
	logged := map[key]bool{}
	for _, s := range stages {
		logged[key{s.Owner, s.Name}] = true
	}
	r.Stages = []Stage{}
	byOwner := map[facts.Owner][]Stage{}
	for _, s := range stages {
		stage := Stage{
			Deployment: Label(s.Deployment), Scenario: Label(s.Scenario), Stage: s.Name,
			Count: s.Count, MeanS: s.Mean, IsTotal: label.IsTotalStage(s.Name), calls: s.Calls,
		}
		if outer := label.OuterStage(s.Name); logged[key{s.Owner, outer}] && !label.IsTotalStage(outer) {
			stage.Within = Label(outer)
		}
		r.Stages = append(r.Stages, stage)
		byOwner[s.Owner] = append(byOwner[s.Owner], stage)
	}
	for i, g := range r.Groups {
		r.Groups[i].stages = byOwner[g.facts.Owner]
		r.Groups[i].host.unsplitStages = byOwner[facts.Owner{Deployment: g.Deployment}] != nil
	}
}

func (r *Report) stageDeltas(base, head *Group) ([]StageDelta, Label) {
	deltas := []StageDelta{}
	for _, side := range []*Group{base, head} {
		switch name := r.Short(side.Deployment); {
		case len(r.Stages) == 0:
			return deltas, ""
		case side.stages == nil && side.host.unsplitStages:
			return deltas, Label(fmt.Sprintf("The stage lines of %s cannot be told apart by scenario, so they are not compared. Timestamps in the log, or one log for each scenario, would allow it.", name))
		case side.stages == nil:
			return deltas, Label(fmt.Sprintf("No stage timings could be attributed to %s on %s.", name, side.Title))
		}
	}
	var outermost []StageDelta
	meanBefore := map[string]float64{}
	for _, before := range base.stages {
		meanBefore[before.Stage] = before.MeanS
	}
	for _, after := range head.stages {
		before, isCommon := meanBefore[after.Stage]
		if !isCommon || after.IsTotal {
			continue
		}
		delta := StageDelta{Stage: after.Stage, AddedS: after.MeanS - before}
		deltas = append(deltas, delta)
		if after.Within == "" {
			outermost = append(outermost, delta)
		}
	}
	if len(deltas) == 0 {
		return deltas, "The two sides log no stage in common, other than totals."
	}
	note := cmp.Or(r.foreignWork(base), r.foreignWork(head), movedTime(outermost, base))
	slices.SortStableFunc(deltas, func(a, b StageDelta) int { return cmp.Compare(b.AddedS, a.AddedS) })
	return deltas, note
}

// foreignWork notices a stage that is longer than the requests that it should be a part of.
func (r *Report) foreignWork(g *Group) Label {
	const tolerance = 1.05
	for _, s := range g.stages {
		if g.Summary != nil && s.MeanS > tolerance*g.Summary.Mean {
			return Label(fmt.Sprintf("%s takes longer in the log of %s (%s) than a whole request does, so that log holds other work too, such as warm-up.",
				s.Stage, r.Short(g.Deployment), figure.Seconds(s.MeanS)))
		}
	}
	return ""
}

// movedTime notices neighbours, in order of running, whose changes cancel out.
func movedTime(deltas []StageDelta, base *Group) Label {
	const worthSaying, cancelled = 0.03, 0.25
	for i := 1; i < len(deltas) && base.Summary != nil; i++ {
		a, b := deltas[i-1], deltas[i]
		moved := min(math.Abs(a.AddedS), math.Abs(b.AddedS))
		if moved > worthSaying*base.Summary.Mean && math.Abs(a.AddedS+b.AddedS) < cancelled*moved {
			return Label(fmt.Sprintf("About %s moved between %s and %s, and together they are unchanged. A timer that does not wait for the GPU has this effect.",
				figure.Seconds(moved), a.Stage, b.Stage))
		}
	}
	return ""
}

// maxRepeats is how often ranks and warm-up can repeat a line that comes once a request.
const maxRepeats = 16

// loggedSeconds estimates how much of a request its stages cover. It leaves out
// totals and stages known to be nested, and counts a stage as often as it runs
// in a request. Unknown nesting can only make it too high.
func (g *Group) loggedSeconds() (seconds float64, ok bool) {
	parts := slices.DeleteFunc(slices.Clone(g.stages), func(s Stage) bool { return s.IsTotal || s.Within != "" })
	if len(parts) == 0 {
		return 0, false
	}
	// The rarest stage runs once a request, unless even that one runs on every step.
	once := slices.MinFunc(g.stages, func(a, b Stage) int { return cmp.Compare(a.calls, b.calls) }).calls
	if requests := float64(g.Completed + g.Failed); once < requests || once > maxRepeats*requests {
		once = requests
	}
	for _, s := range parts {
		seconds += s.MeanS * max(1, s.calls/once)
	}
	return seconds, true
}

// Title is the stage's name, marked if it must not be added to the others.
func (s Stage) Title() string {
	switch {
	case s.IsTotal:
		return s.Stage + " (whole request)"
	case s.Within != "":
		return fmt.Sprintf("%s (within %s)", s.Stage, s.Within)
	}
	return s.Stage
}
