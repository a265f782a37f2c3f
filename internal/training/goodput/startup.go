package goodput

// setLead takes a window's items, and the time that each has to itself.
func (w *window) setLead(items []item, self []int64) {
	w.Lead = nil
	for i := range items {
		it := &items[i]
		if it.start > w.Marks.FirstStep {
			return
		}
		if it.kind != spanItem || it.isStep() || it.is(concurrent) || it.end > w.Marks.FirstStep || self[i] == 0 {
			continue
		}
		if w.Lead == nil {
			w.Lead = map[nameID]int64{}
		}
		w.Lead[it.name] += self[i]
	}
}

// startupBreakdown is the seconds in spans before each attempt's first step, by category. It is nil if there are none.
func (rank *rankAccounts) startupBreakdown(names []string) map[string]float64 {
	attempts := rank.attempts()
	sums := map[string]int64{}
	for _, w := range rank.Windows {
		a := attempts.at(w.From)
		if a.start == minusInf || !a.hasSteps() || w.From > a.FirstStep {
			continue
		}
		for name, ns := range w.Lead {
			sums[names[name]] += ns
		}
	}
	if len(sums) == 0 {
		return nil
	}
	breakdown := map[string]float64{}
	for name, ns := range sums {
		breakdown[name] = seconds(ns)
	}
	return breakdown
}

// shutdownS is 0 for a rank that failed, where the time after its last span may have been a hang.
func (v *rankView) shutdownS() float64 {
	attempts := v.accounts.attempts()
	last := &attempts[len(attempts)-1]
	if v.ExitCode == nil || *v.ExitCode != 0 || !last.hasSteps() {
		return 0
	}
	return seconds(last.LastEnd - last.LastSpanEnd)
}
