package goodput

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// PerUnit is the time that two runs took for the same work, and where they differ.
type PerUnit struct {
	Unit string `json:"unit"`
	// The time for one unit, and head's over base's. All are null if a run has kept no step.
	BaseS *float64 `json:"base_s"`
	HeadS *float64 `json:"head_s"`
	Ratio *float64 `json:"ratio"`
	// Causes add up to HeadS less BaseS, and come largest first.
	Causes []Cause `json:"causes"`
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

// spent is one run's seconds by cause, and the work that it did in them.
type spent struct {
	parts       map[Cause]float64
	total, work float64
}

func newPerUnit(unit string, base, head spent) PerUnit {
	p := PerUnit{Unit: unit, BaseS: new(base.total / base.work), HeadS: new(head.total / head.work), Causes: []Cause{}}
	p.Ratio = new(*p.HeadS / *p.BaseS)
	both := maps.Clone(base.parts)
	maps.Copy(both, head.parts)
	for cause := range both {
		const roundingError = 1e-9
		baseS := base.parts[cause] / base.work
		headS := head.parts[cause] / head.work
		cause.BaseS = baseS
		cause.HeadS = headS
		cause.AddedS = headS - baseS
		if max(math.Abs(baseS), math.Abs(headS)) / *p.BaseS > roundingError {
			p.Causes = append(p.Causes, cause)
		}
	}
	slices.SortFunc(p.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(math.Abs(b.AddedS), math.Abs(a.AddedS)), cmp.Compare(a.Words(), b.Words()))
	})
	return p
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

// steadyParts is parts without the time before each attempt's first step, and without the exit.
func (k *Rank) steadyParts(byPhase bool) map[Cause]float64 {
	parts := k.parts(byPhase)
	idle := k.StartupS + k.ShutdownS
	for _, name := range slices.Sorted(maps.Keys(k.StartupBreakdown)) {
		parts[Cause{Cause: name}] -= k.StartupBreakdown[name]
		idle -= k.StartupBreakdown[name]
	}
	parts[Cause{Cause: Idle}] -= idle
	return parts
}
