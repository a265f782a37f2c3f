package goodput

// totals are the sums over a rank's windows, in nanoseconds. A window's share can be
// taken out again, so a late record costs only the windows that it overlaps.
type totals struct {
	Categories           map[nameID]int64
	KeptSteps, LostSteps int64
	Phases               map[nameID]*phaseTotals
	// Crossing holds the phases that lie in several windows. They join the histograms on reading.
	Crossing map[crossing]tally
	// Bare is the time in steps, kept or lost, when no timed phase was open.
	Bare int64
	Work work

	// detailed is set for the lowest rank, the only one whose percentiles and curves are shown.
	// A rank that is the lowest has been so since its first phase, so it has missed none.
	detailed bool
}

type phaseTotals struct {
	Count, Self int64
	InStep      int64 // the part of Self that lies in steps
	Recorded    int64 // the part of InStep that the trainer timed itself
	Durations   histogram
	ByStep      series
}

type crossing struct {
	Name       nameID
	Start, End int64
}

func (t *totals) phase(name nameID) *phaseTotals {
	p := t.Phases[name]
	if p == nil {
		p = &phaseTotals{Durations: histogram{}}
		t.Phases[name] = p
	}
	return p
}

// add counts a window's items, or with a sign of -1 takes them out.
func (t *totals) add(w *window, items []item, sign int64) {
	self, inStep := t.sweep(w, items, sign)
	for i := range items {
		switch it := &items[i]; {
		case it.kind == phaseItem:
			t.addPhase(w, it, self[i], inStep[i], sign)
		case !it.isStep() || it.start < w.From:
		case it.is(lost):
			t.LostSteps += sign
		default:
			t.KeptSteps += sign
		}
	}
	t.Work.add(items, w.From, sign)
}

// sweep gives each instant of the window to the innermost open span and the innermost open phase.
// It counts the spans' time, and returns each phase's, with the part of that which lies in steps.
func (t *totals) sweep(w *window, items []item, sign int64) (self, inStep []int64) {
	self, inStep = make([]int64, len(items)), make([]int64, len(items))
	var open [2][]int // stacks of spans and of phases
	now := w.From
	advance := func(until int64) {
		for now < until {
			next, top := until, [2]int{-1, -1}
			for kind, stack := range open {
				for len(stack) > 0 && items[stack[len(stack)-1]].end <= now {
					stack = stack[:len(stack)-1]
				}
				if open[kind] = stack; len(stack) > 0 {
					top[kind] = stack[len(stack)-1]
					next = min(next, items[top[kind]].end)
				}
			}
			span, phase := top[spanItem], top[phaseItem]
			stepping := span >= 0 && items[span].isStep()
			if span >= 0 {
				self[span] += next - now
			}
			switch {
			case phase >= 0 && stepping:
				inStep[phase] += next - now
				fallthrough
			case phase >= 0:
				self[phase] += next - now
			case stepping && !w.Ruling.Outside:
				t.Bare += sign * (next - now)
			}
			now = next
		}
	}
	for i := range items {
		if it := &items[i]; it.kind <= phaseItem && !it.is(apart) {
			advance(it.start)
			open[it.kind] = append(open[it.kind], i)
		}
	}
	advance(w.To)
	for i := range items {
		switch it := &items[i]; {
		case it.kind != spanItem || it.is(apart) || w.Ruling.Outside:
		case it.is(lost):
			t.Categories[lostName] += sign * self[i]
		default:
			t.Categories[it.name] += sign * self[i]
		}
	}
	return self, inStep
}

func (t *totals) addPhase(w *window, it *item, self, inStep, sign int64) {
	p, own := t.phase(it.name), it.start >= w.From
	if it.is(apart) {
		if !own {
			return
		}
		if self = it.end - it.start; it.is(numbered) {
			inStep = self
			p.Recorded += sign * self
		}
	}
	var count int64
	if own {
		count = sign
	}
	p.Count, p.Self, p.InStep = p.Count+count, p.Self+sign*self, p.InStep+sign*inStep
	if !t.detailed {
		return
	}
	if it.is(numbered) {
		p.ByStep.add(it.step, float64(inStep)/1e9, sign)
	}
	if it.is(apart) || (own && it.end <= w.To) {
		p.Durations.add(self, sign)
		return
	}
	key := crossing{it.name, it.start, it.end}
	whole := tally{t.Crossing[key].Count + count, t.Crossing[key].Sum + sign*self}
	if t.Crossing[key] = whole; whole == (tally{}) {
		delete(t.Crossing, key)
	}
}
