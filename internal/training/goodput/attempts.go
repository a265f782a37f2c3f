package goodput

import (
	"slices"
	"sort"
)

// attempt is a rank's time from one job_start to the next.
type attempt struct {
	marks
	start int64
	// A later attempt did a step of this one again if its number is lostFromStep or higher, or it began at lostFromTime or later.
	lostFromStep, lostFromTime int64
	// If this attempt is a restart, basis is what tells where it resumed.
	basis LossBasis
	// unknownLoss is set if nothing does, and the attempt before it had steps to lose.
	unknownLoss bool
	// beganAgain is set if it was seen to load none of the checkpoints that were there.
	beganAgain bool
	resume     resume
}

// LossBasis says how the steps that a restart lost are known.
type LossBasis string

// The bases. A first attempt has none, nor has one that took no step.
const (
	ByStepNumbers   LossBasis = "step_numbers"   // the trainer numbers its steps
	ByLoadedSave    LossBasis = "loaded_save"    // the attempt was seen to load a save
	ByNothingLoaded LossBasis = "nothing_loaded" // it was seen to load none
	ByGuess         LossBasis = "guess"          // it is taken to have loaded the last checkpoint, if there was one
)

// attemptList is a rank's attempts in order of time, and says which of its steps were lost.
// Entry 0 is for whatever came before the first job_start, so entry 2 is the first restart.
type attemptList []attempt

func (rank *rankAccounts) attempts() attemptList {
	starts := rank.Starts
	attempts := attemptList{{marks: noMarks, start: minusInf}}
	for _, at := range slices.Compact(slices.Clone(starts)) {
		attempts = append(attempts, attempt{marks: noMarks, start: at, resume: rank.Resumes[at]})
	}
	for _, w := range rank.Windows {
		attempts.at(w.From).merge(&w.Marks)
	}
	// Two job_start events at one instant make one entry, which is still a restart.
	firstRestart := 2
	if len(starts) > 1 && starts[0] == starts[1] {
		firstRestart = 1
	}
	attempts.findLosses(firstRestart)
	return attempts
}

// findLosses goes back from the last attempt. A restart loses the earlier steps from the number at which it resumed.
// If the trainer gives no numbers, it loses those after the save that it loaded, or else after the last checkpoint.
func (attempts attemptList) findLosses(firstRestart int) {
	savedBefore := make([]int64, len(attempts))
	savedBefore[0] = minusInf
	for i := 1; i < len(attempts); i++ {
		savedBefore[i] = max(savedBefore[i-1], attempts[i-1].LastSave)
	}

	var fromStep, fromTime int64 = plusInf, plusInf
	var resumed *attempt // the first attempt from i on that took a step
	var loaded *save     // by a later attempt, until the attempt that made it is reached
	for i := len(attempts) - 1; i >= 0; i-- {
		a := &attempts[i]
		a.lostFromStep = fromStep
		a.lostFromTime = fromTime
		isPassedOver := loaded != nil && a.start > loaded.At
		if isPassedOver {
			a.lostFromTime = minusInf
		} else if loaded != nil {
			a.lostFromStep = min(fromStep, loaded.Step+1)
			loaded = nil
		}
		if a.hasSteps() {
			resumed = a
		}
		if i < firstRestart || resumed == nil {
			continue
		}

		basis := resumed.lossBasis()
		if a == resumed {
			a.basis = basis
			a.beganAgain = a.resume.Kind == resumeFromNothing && (a.FirstCounted || a.FirstNumber <= 1)
		}
		switch {
		case isPassedOver: // what it resumed from no longer matters
		case basis == ByStepNumbers:
			fromStep = min(fromStep, resumed.FirstNumber)
		case basis == ByLoadedSave:
			if a == resumed {
				loaded = &a.resume.From
			}
		case basis == ByNothingLoaded:
			fromTime = minusInf
		case savedBefore[i] != minusInf:
			fromTime = min(fromTime, savedBefore[i])
		default:
			a.unknownLoss = attempts[i-1].hasSteps()
		}
	}
}

func (a *attempt) lossBasis() LossBasis {
	switch {
	case !a.FirstCounted:
		return ByStepNumbers
	case a.resume.Kind == resumeFromSave:
		return ByLoadedSave
	case a.resume.Kind == resumeFromNothing:
		return ByNothingLoaded
	}
	return ByGuess
}

func (attempts attemptList) at(time int64) *attempt {
	return &attempts[sort.Search(len(attempts), func(i int) bool { return attempts[i].start > time })-1]
}

// redone reports whether a later attempt did the work of this item's step again.
func (attempts attemptList) redone(it *item) bool {
	a := attempts.at(it.start)
	return (it.is(hasStep) && it.step >= a.lostFromStep) || it.start >= a.lostFromTime
}

// lossBounds are the limits that decide which of one window's steps are lost, clamped to that window's own
// step numbers and times. A restart that does not touch the window leaves them equal, so it need not be counted again.
type lossBounds struct {
	Outside bool // the window precedes the first job_start, so its spans are not counted
	// These are its attempt's lostFromStep, lostFromTime and TopStep.
	FromStep, FromTime, TopStep int64
	// These are lostFromStep and lostFromTime for the steps that began in an earlier window.
	CarriedStep, CarriedTime int64
}

func (attempts attemptList) boundsFor(w *window) lossBounds {
	own := attempts.at(w.From)
	bounds := lossBounds{Outside: len(attempts) > 1 && own == &attempts[0]}
	if w.Marks.Low <= w.Marks.High {
		bounds.FromStep = clamp(own.lostFromStep, w.Marks.Low, w.Marks.High+1)
		bounds.TopStep = clamp(own.TopStep, w.Marks.Low-1, w.Marks.High)
		bounds.FromTime = clamp(own.lostFromTime, w.From, w.To)
	}
	if w.Carried == plusInf {
		return bounds
	}
	if attempts.at(w.Carried) == own {
		bounds.CarriedStep = min(own.lostFromStep, w.CarriedHigh+1)
		bounds.CarriedTime = clamp(own.lostFromTime, w.Carried, w.From)
	} else { // a step spans a restart, so a change to any attempt may matter
		bounds.CarriedStep = attempts.fingerprint()
	}
	return bounds
}

func clamp(x, low, high int64) int64 { return min(max(x, low), high) }

// fingerprint is a hash of every attempt's start and limits.
func (attempts attemptList) fingerprint() int64 {
	const prime = 1_000_003
	var hash int64
	for i := range attempts {
		a := &attempts[i]
		hash = hash*prime + a.start
		hash = hash*prime + a.lostFromStep
		hash = hash*prime + a.lostFromTime
	}
	return hash
}

// markLost sets which steps, tokens and FLOPs of a window were lost.
func (attempts attemptList) markLost(items []item) {
	for i := range items {
		if it := &items[i]; it.isStep() {
			it.set(lost, it.is(failed) || attempts.redone(it))
		}
	}
	for work, step := range workWithSteps(items) {
		if step != nil {
			work.set(lost, step.is(lost))
		} else {
			unfinished := work.is(hasStep) && work.step > attempts.at(work.start).TopStep
			work.set(lost, unfinished || attempts.redone(work))
		}
	}
}
