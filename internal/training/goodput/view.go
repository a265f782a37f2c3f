package goodput

import "stallwatch/internal/stats"

// rankView is a rank's figures, with what only the findings need.
type rankView struct {
	Rank
	of       *rank
	attempts []Attempt
	// activeS is the time from the first step to the last, summed over attempts.
	activeS            float64
	saved, unknownLoss bool
}

func (s *state) view(k *rank) rankView {
	v := rankView{Rank: Rank{Number: k.Number, Setup: k.Setup, Breakdown: newBreakdown(), PhaseS: map[string]float64{}}, of: k}
	begin, end, restart := k.First, int64(always), int64(0)
	if len(k.Starts) > 0 {
		begin, v.Restarts = k.Starts[0], len(k.Starts)-1
	}
	eras := newRules(k.Starts, k.Windows)
	for i := range eras {
		e := &eras[i]
		if i > 1 {
			restart += max(0, e.start-end)
		}
		end = max(end, e.LastEnd)
		v.saved, v.unknownLoss = v.saved || e.LastSave != always, v.unknownLoss || e.unknownLoss
		if e.FirstStep != never {
			v.activeS += seconds(e.LastStepEnd - e.FirstStep)
			if i > 0 {
				v.StartupS += seconds(e.FirstStep - e.start)
				v.BeforeSpansS += seconds(min(e.FirstSpan, e.FirstStep) - e.start)
			}
		}
		if i > 0 || len(eras) == 1 {
			v.attempts = append(v.attempts, k.attempt(eras, i, begin))
		}
	}
	v.ExitCode = v.attempts[len(v.attempts)-1].ExitCode

	idle := end - begin - restart
	for id, ns := range k.Totals.Categories {
		name := s.Names.List[id]
		if name == WallTime {
			name += " (span)"
		}
		v.Breakdown[name] += seconds(ns)
		idle -= ns
	}
	v.Breakdown[Idle] += seconds(max(0, idle))
	v.Breakdown[Restart] += seconds(restart)
	v.Breakdown[WallTime] = seconds(end - begin)
	v.WallTimeS, v.StepTimeS, v.Goodput = v.Breakdown[WallTime], v.Breakdown[Step], v.Breakdown.Share(Step)
	v.StepCount, v.LostSteps = k.Totals.KeptSteps, k.Totals.LostSteps
	v.AvgStepS = share(v.StepTimeS, float64(v.StepCount))
	for id, p := range k.Totals.Phases {
		v.PhaseS[s.Names.List[id]] = seconds(p.InStep)
	}
	v.rate(k)
	return v
}

func (k *rank) attempt(eras rules, i int, begin int64) Attempt {
	e := &eras[i]
	a := Attempt{StartNS: max(e.start, begin), EndNS: e.LastEnd}
	if e.FirstStep != never {
		a.FirstStep, a.LastStep = new(e.FirstNumber), new(e.TopStep)
	}
	for _, x := range k.Exits {
		// A job_end at the very instant of a restart ends the attempt before it.
		within := (i <= 1 || x.At > e.start) && (i+1 == len(eras) || x.At <= eras[i+1].start) && x.At >= begin
		if within && (a.ExitCode == nil || *a.ExitCode == 0) {
			a.ExitCode = new(x.Code)
		}
	}
	return a
}

// rate sets tokens a second and MFU, where they can be known.
func (v *rankView) rate(k *rank) {
	w := &k.Totals.Work
	if w.TokenCount > 0 {
		v.TokensPerS = stats.Finite(w.Tokens / v.StepTimeS)
	}
	var flops float64
	if w.FlopCount > 0 {
		flops = w.Flops
	}
	if w.BareCount > 0 && k.Params.Value > 0 {
		flops += 6 * k.Params.Value * w.BareTokens
	} else if w.FlopCount == 0 {
		return
	}
	peak, assumed := k.Peak.Value, k.Peak.Assumed
	if peak <= 0 {
		peak, assumed = assumedPeak, true
	}
	if v.MFU = stats.Finite(flops / v.StepTimeS / (peak * 1e12)); v.MFU != nil {
		v.PeakTFLOPS, v.PeakAssumed = &peak, assumed
	}
}
