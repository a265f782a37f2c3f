package goodput

// windowTimes are the nanoseconds of one window that belong to each of its items, by the item's index.
type windowTimes struct {
	self   []int64 // when it was the innermost open span, or the innermost open phase
	inStep []int64 // the part of a phase's self time when the innermost span was a step
	// uncovered is the time in steps when no phase was open.
	uncovered int64
}

// attributeTime gives each instant of a window to the innermost open span and to the innermost open phase.
// The items are in the order of outerFirst.
func attributeTime(w *window, items []item) windowTimes {
	s := sweep{items: items, now: w.From, stalls: w.Stalls}
	s.self = make([]int64, len(items))
	s.inStep = make([]int64, len(items))
	for i := range items {
		it := &items[i]
		if !it.hasLength() || it.is(concurrent) {
			continue
		}
		s.advance(it.start)
		if it.kind == spanItem {
			s.openSpans = append(s.openSpans, i)
		} else {
			s.openPhases = append(s.openPhases, i)
		}
	}
	s.advance(w.To)
	return s.windowTimes
}

// sweep moves through a window in order of time.
type sweep struct {
	windowTimes
	items  []item
	now    int64
	stalls []interval // those still ahead, whose time belongs to no item
	// These are stacks of indices, with the innermost item last.
	openSpans, openPhases []int
}

// advance attributes the time up to until, in pieces that end where the innermost span or phase does.
func (s *sweep) advance(until int64) {
	for s.now < until {
		if len(s.stalls) > 0 && s.stalls[0].From <= s.now {
			s.now = max(s.now, s.stalls[0].To)
			s.stalls = s.stalls[1:]
			continue
		}
		span := s.innermost(&s.openSpans)
		phase := s.innermost(&s.openPhases)
		next := until
		if len(s.stalls) > 0 {
			next = min(next, s.stalls[0].From)
		}
		if span >= 0 {
			next = min(next, s.items[span].end)
		}
		if phase >= 0 {
			next = min(next, s.items[phase].end)
		}
		length := next - s.now
		s.now = next

		if span >= 0 {
			s.self[span] += length
		}
		if phase >= 0 {
			s.self[phase] += length
		}
		inStep := span >= 0 && s.items[span].isStep()
		if inStep && phase >= 0 {
			s.inStep[phase] += length
		} else if inStep {
			s.uncovered += length
		}
	}
}

// innermost pops the items that have ended, and returns the top of the stack, or -1 if it is empty.
func (s *sweep) innermost(stack *[]int) int {
	for len(*stack) > 0 {
		last := len(*stack) - 1
		if top := (*stack)[last]; s.items[top].end > s.now {
			return top
		}
		*stack = (*stack)[:last]
	}
	return -1
}
