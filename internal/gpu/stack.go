package gpu

import (
	"iter"
	"sort"
)

// maxNesting bounds a walk outwards. Events that overlap without nesting can make a chain as long as the trace.
const maxNesting = 1000

const none = -1

type hostEvent struct {
	Span
	label  int32
	parent int32 // the event that was open when it began, or none
}

// stack is one thread's events of one role.
type stack struct {
	paged[hostEvent]
	cursor int // where the last search ended
}

// thread is what one thread of the host did.
type thread struct {
	Thread
	index, scope int32
	stacks       [roles]stack
	// These are set by Link.
	firstCall  [roles]int32 // the number of each stack's first event, among all that can count as a call
	ranges     []int32      // of each annotation, into Names.Ranges
	isAutograd bool
}

// nest puts the events in order, outer before inner, and gives each its parent. Of two equal ones, the later in the file is the inner.
func (s *stack) nest() {
	s.sortStably(func(a, b *hostEvent) bool { return a.Start < b.Start || (a.Start == b.Start && a.End > b.End) })
	open := int32(none)
	for i, e := range s.all {
		for open != none && s.event(open).End <= e.Start {
			open = s.event(open).parent
		}
		e.parent = open
		open = int32(i)
	}
}

func (s *stack) event(at int32) *hostEvent { return s.at(int(at)) }

// searchNear is sort.Search for an answer that is likely to be near a guess.
func searchNear(count, guess int, isPast func(int) bool) int {
	low, high := guess, guess
	for step := 1; low > 0 && isPast(low-1); step *= 2 {
		high = low - 1
		low = max(0, low-step)
	}
	for step := 1; high < count && !isPast(high); step *= 2 {
		low = high + 1
		high = min(count, high+step)
	}
	return low + sort.Search(high-low, func(i int) bool { return isPast(low + i) })
}

// begunBy counts the events that began at or before a moment.
func (s *stack) begunBy(moment int64) int {
	s.cursor = searchNear(s.count, s.cursor, func(i int) bool { return s.at(i).Start > moment })
	return s.cursor
}

// openAt yields the places of the events that run at a moment, innermost first.
func (s *stack) openAt(moment int64) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		at := int32(s.begunBy(moment) - 1)
		for steps := 0; at != none && steps < maxNesting; steps++ {
			if s.event(at).End > moment && !yield(at) {
				return
			}
			at = s.event(at).parent
		}
	}
}

// innermost is the first of openAt, or none.
func (s *stack) innermost(moment int64) int32 {
	for at := range s.openAt(moment) {
		return at
	}
	return none
}
