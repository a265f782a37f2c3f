package goodput

import (
	"cmp"

	"stallwatch/internal/stats"
)

// rankView is a rank's figures, with what only the findings need.
type rankView struct {
	Rank
	accounts *rankAccounts
	attempts []Attempt
	// activeS is the time from the first step to the last, summed over attempts.
	activeS float64
	// saved is set if the rank timed a checkpoint, and unknownLoss if one of its restarts lost an unknown amount of work.
	saved, unknownLoss bool
	// beganAgain counts the restarts that loaded none of the checkpoints that were there.
	beganAgain  int
	lastStepEnd int64
}

func (s *state) viewOf(rank *rankAccounts) rankView {
	v := rankView{accounts: s.withoutStalls(rank), lastStepEnd: minusInf}
	v.Rank = Rank{Number: rank.Number, Setup: rank.Setup, Breakdown: newBreakdown(), PhaseS: map[string]float64{}}
	begin := rank.First
	if len(rank.Starts) > 0 {
		begin = rank.Starts[0]
		v.Restarts = len(rank.Starts) - 1
	}
	end, restarting := v.addAttempts(begin)
	v.setBreakdown(s.Names.List, end-begin, restarting)

	v.BeganNS = begin
	v.WallTimeS = v.Breakdown[WallTime]
	v.StepTimeS = v.Breakdown[Step]
	v.Goodput = v.Breakdown.Share(Step)
	v.StepCount = rank.Totals.KeptSteps
	v.LostSteps = rank.Totals.LostSteps
	v.AvgStepS = share(v.StepTimeS, float64(v.StepCount))
	for id, p := range rank.Totals.Phases {
		v.PhaseS[s.Names.List[id]] = seconds(p.InStep)
	}
	v.setRates(rank)
	v.ShutdownS = v.shutdownS()
	v.StartupBreakdown = rank.startupBreakdown(s.Names.List)
	return v
}

// addAttempts returns when the last attempt ended, and the nanoseconds between one attempt and the next.
func (v *rankView) addAttempts(begin int64) (end, restarting int64) {
	end = minusInf
	attempts := v.accounts.attempts()
	for i := range attempts {
		a := &attempts[i]
		hasStart := i > 0
		if i > 1 {
			restarting += max(0, a.start-end)
		}
		var next int64 = plusInf
		if i+1 < len(attempts) {
			next = attempts[i+1].start
		}
		if stalls := v.accounts.stallsIn(a.start, next); len(stalls) > 0 {
			a.LastEnd = max(a.LastEnd, stalls[len(stalls)-1].To)
		}
		end = max(end, a.LastEnd)
		v.saved = v.saved || a.LastSave != minusInf
		v.unknownLoss = v.unknownLoss || a.unknownLoss
		v.LossIsGuess = v.LossIsGuess || a.basis == ByGuess
		if a.beganAgain {
			v.beganAgain++
		}
		v.lastStepEnd = max(v.lastStepEnd, a.LastStepEnd)
		if a.hasSteps() {
			v.activeS += seconds(a.LastStepEnd - a.FirstStep - totalLength(v.accounts.stallsIn(a.FirstStep, a.LastStepEnd)))
		}
		if a.hasSteps() && hasStart {
			v.StartupS += seconds(a.FirstStep - a.start)
			v.BeforeSpansS += seconds(min(a.FirstSpan, a.FirstStep) - a.start)
		}
		if hasStart || len(attempts) == 1 {
			v.attempts = append(v.attempts, v.accounts.describeAttempt(attempts, i, begin))
		}
	}
	v.ExitCode = v.attempts[len(v.attempts)-1].ExitCode
	return end, restarting
}

// setBreakdown splits the wall time, given in nanoseconds. What no span and no restart accounts for is idle.
func (v *rankView) setBreakdown(names []string, wall, restarting int64) {
	stalled := totalLength(v.accounts.Stalls)
	if stalled > 0 {
		v.Breakdown[Stalling] = seconds(stalled)
	}
	idle := wall - restarting - stalled
	for id, ns := range v.accounts.Totals.Categories {
		name := names[id]
		if name == WallTime { // a trainer's span must not pass for the sum
			name += " (span)"
		}
		v.Breakdown[name] += seconds(ns)
		idle -= ns
	}
	v.Breakdown[Idle] += seconds(max(0, idle))
	v.Breakdown[Restart] += seconds(restarting)
	v.Breakdown[WallTime] = seconds(wall)
}

func (rank *rankAccounts) describeAttempt(attempts attemptList, i int, begin int64) Attempt {
	a := &attempts[i]
	described := Attempt{StartNS: max(a.start, begin), EndNS: a.LastEnd, LossBasis: a.basis}
	if a.hasSteps() {
		described.FirstStep = new(a.FirstNumber)
		described.LastStep = new(a.TopStep)
	}
	for _, exit := range rank.Exits {
		// A job_end at the very instant of a restart ends the attempt before it.
		afterStart := exit.At >= begin && (i <= 1 || exit.At > a.start)
		beforeNext := i+1 == len(attempts) || exit.At <= attempts[i+1].start
		hasFailed := described.ExitCode != nil && *described.ExitCode != 0
		if afterStart && beforeNext && !hasFailed {
			described.ExitCode = new(exit.Code)
		}
	}
	return described
}

// setRates sets tokens a second and MFU, where they can be known.
func (v *rankView) setRates(rank *rankAccounts) {
	done := &rank.Totals.Work
	if done.TokenCount > 0 {
		v.TokensPerS = stats.Finite(done.Tokens / v.StepTimeS)
	}
	if done.SampleCount > 0 {
		v.SamplesPerS = stats.Finite(done.Samples / v.StepTimeS)
	}
	flops, isKnown := done.totalFlops(rank.Params.Value)
	if !isKnown {
		return
	}
	peak := rank.Peak
	if peak.Value <= 0 {
		peak = latestValue{Value: assumedPeak, Assumed: true}
	}
	v.MFU = stats.Finite(flops / v.StepTimeS / (peak.Value * 1e12))
	if v.MFU != nil {
		v.PeakTFLOPS = new(peak.Value)
		v.PeakAssumed = peak.Assumed
		v.MFUDoubt = peak.Note
		if done.BareCount > 0 {
			v.MFUDoubt = cmp.Or(rank.Params.Note, peak.Note)
		}
	}
}
