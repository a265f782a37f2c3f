package goodput

import (
	"errors"
	"maps"
	"slices"
)

// WindowStore keeps a run's packed windows, which are needed again only for a late record, a restart or a trace.
type WindowStore interface {
	Get(id int64) ([]byte, error)
	Put(id int64, packed []byte)
}

var errForgotten = errors.New("that part of the run is no longer in memory")

// memoryWindows forgets its oldest windows when it is over its budget.
type memoryWindows struct {
	windows      map[int64][]byte
	size, budget int
}

func (s *memoryWindows) Get(id int64) ([]byte, error) {
	if packed, ok := s.windows[id]; ok {
		return packed, nil
	}
	return nil, errForgotten
}

func (s *memoryWindows) Put(id int64, packed []byte) {
	s.size += cap(packed) - cap(s.windows[id])
	s.windows[id] = packed
}

// trim forgets the oldest windows until a quarter of the budget is free. It keeps each rank's last two,
// however old, since that rank's next records go there.
func (s *memoryWindows) trim(ranks map[int]*rankAccounts) {
	if s.size <= s.budget {
		return
	}
	inUse := map[int64]bool{}
	for _, rank := range ranks {
		for _, w := range rank.Windows[max(0, len(rank.Windows)-2):] {
			inUse[w.ID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.windows)) {
		if s.size > s.budget*3/4 && !inUse[id] {
			s.size -= cap(s.windows[id])
			delete(s.windows, id)
		}
	}
	for _, rank := range ranks {
		rank.Windows = s.joinForgotten(rank)
	}
}

// joinForgotten merges neighbouring windows that are forgotten and in one attempt, so that their number stays bounded too.
func (s *memoryWindows) joinForgotten(rank *rankAccounts) []*window {
	isForgotten := func(w *window) bool { return w.ID != 0 && s.windows[w.ID] == nil }
	attempts := rank.attempts()
	kept := rank.Windows[:1]
	for _, w := range rank.Windows[1:] {
		last := kept[len(kept)-1]
		if isForgotten(last) && isForgotten(w) && !slices.Contains(rank.Starts, w.From) {
			last.To = w.To
			last.Marks.merge(&w.Marks)
			last.Ruling = attempts.boundsFor(last)
		} else {
			kept = append(kept, w)
		}
	}
	return kept
}
