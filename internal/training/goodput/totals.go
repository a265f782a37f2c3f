package goodput

import (
	"maps"

	"stallwatch/internal/stats"
)

// totals are the sums over a rank's windows, in nanoseconds. A window's share can be
// subtracted again, so a late record costs only the windows that it overlaps.
type totals struct {
	Categories           map[nameID]int64
	KeptSteps, LostSteps int64
	Phases               map[nameID]*phaseTotals
	// Crossing holds the phases that lie in several windows, whose lengths no single window knows.
	// They are added to the histograms when a summary is made.
	Crossing map[crossingPhase]stats.Bucket
	// Bare is the time in steps, kept or lost, when no timed phase was open.
	Bare int64
	Work work

	// detailed is set for the lowest rank, the only one whose percentiles and curves are shown.
	// The lowest number can only fall, so the rank that has it now has had it since its first phase.
	detailed bool
}

type phaseTotals struct {
	Count     int64
	Self      int64 // its time, less that of the phases inside it
	InStep    int64 // the part of Self that lies in steps
	Recorded  int64 // the part of InStep that the trainer timed itself
	Durations stats.Histogram
	ByStep    series
}

type crossingPhase struct {
	Name       nameID
	Start, End int64
}

func (t *totals) phase(name nameID) *phaseTotals {
	p := t.Phases[name]
	if p == nil {
		p = &phaseTotals{Durations: stats.Histogram{}}
		t.Phases[name] = p
	}
	return p
}

// add counts a window's items, or with a sign of -1 subtracts them.
func (t *totals) add(w *window, items []item, sign int64) {
	times := attributeTime(w, items)
	if !w.Ruling.Outside {
		t.Bare += sign * times.uncovered
	}
	for i := range items {
		switch items[i].kind {
		case spanItem:
			t.addSpan(w, &items[i], times.self[i], sign)
		case phaseItem:
			t.addPhase(w, &items[i], times.self[i], times.inStep[i], sign)
		}
	}
	t.Work.add(items, w.From, sign)
	if sign > 0 {
		w.setLead(items, times.self)
	}
}

func (t *totals) addSpan(w *window, it *item, self, sign int64) {
	if it.is(concurrent) {
		return
	}
	category, steps := it.name, &t.KeptSteps
	if it.is(lost) {
		category, steps = lostName, &t.LostSteps
	}
	if !w.Ruling.Outside {
		t.Categories[category] += sign * self
	}
	if it.isStep() && it.start >= w.From { // a step counts in the window where it begins
		*steps += sign
	}
}

func (t *totals) addPhase(w *window, it *item, self, inStep, sign int64) {
	p := t.phase(it.name)
	beginsHere := it.start >= w.From
	if it.is(concurrent) { // it counts whole, in the window where it begins
		if !beginsHere {
			return
		}
		self = it.end - it.start
		if it.is(hasStep) {
			inStep = self
			p.Recorded += sign * self
		}
	}
	var count int64
	if beginsHere {
		count = sign
	}
	p.Count += count
	p.Self += sign * self
	p.InStep += sign * inStep
	if !t.detailed {
		return
	}

	if it.is(hasStep) {
		p.ByStep.add(it.step, float64(inStep)/1e9, sign)
	}
	if it.is(concurrent) || (beginsHere && it.end <= w.To) {
		p.Durations.Add(self, sign)
		return
	}
	key := crossingPhase{it.name, it.start, it.end}
	whole := t.Crossing[key]
	whole.Count += count
	whole.Sum += sign * self
	if whole == (stats.Bucket{}) {
		delete(t.Crossing, key)
	} else {
		t.Crossing[key] = whole
	}
}

// phaseDurations returns a copy of each phase's histogram, with the phases that cross windows added.
func (t *totals) phaseDurations() map[nameID]stats.Histogram {
	durations := map[nameID]stats.Histogram{}
	for id, p := range t.Phases {
		durations[id] = maps.Clone(p.Durations)
	}
	for key, crossing := range t.Crossing {
		if crossing.Count > 0 {
			// Phases with the same name, start and end are nested, so the innermost has all the time and the others none.
			durations[key.Name].Add(crossing.Sum, 1)
			durations[key.Name].Add(0, crossing.Count-1)
		}
	}
	return durations
}
