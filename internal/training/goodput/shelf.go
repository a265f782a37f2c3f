package goodput

import (
	"errors"
	"maps"
	"slices"
)

// Shelf keeps a run's packed windows, which are needed again only for a late record, a restart or a trace.
type Shelf interface {
	Get(id int64) ([]byte, error)
	Put(id int64, packed []byte)
}

var errForgotten = errors.New("that part of the run is no longer in memory")

// memoryShelf forgets its oldest windows when it is over its budget.
type memoryShelf struct {
	windows      map[int64][]byte
	size, budget int
}

func (s *memoryShelf) Get(id int64) ([]byte, error) {
	if packed, ok := s.windows[id]; ok {
		return packed, nil
	}
	return nil, errForgotten
}

func (s *memoryShelf) Put(id int64, packed []byte) {
	s.size += cap(packed) - cap(s.windows[id])
	s.windows[id] = packed
}

// trim spares the windows in use, however old: a quiet rank's last one may be.
func (s *memoryShelf) trim(ranks map[int]*rank) {
	if s.size <= s.budget {
		return
	}
	inUse := map[int64]bool{}
	for _, k := range ranks {
		for _, w := range k.Windows[max(0, len(k.Windows)-2):] {
			inUse[w.ID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.windows)) {
		if s.size > s.budget*3/4 && !inUse[id] {
			s.size -= cap(s.windows[id])
			delete(s.windows, id)
		}
	}
	for _, k := range ranks {
		k.Windows = s.joinForgotten(k)
	}
}

// joinForgotten makes one window of neighbours that are gone, within an attempt.
func (s *memoryShelf) joinForgotten(k *rank) []*window {
	gone := func(w *window) bool { return w.ID != 0 && s.windows[w.ID] == nil }
	rules, kept := newRules(k.Starts, k.Windows), k.Windows[:1]
	for _, w := range k.Windows[1:] {
		if last := kept[len(kept)-1]; gone(last) && gone(w) && !slices.Contains(k.Starts, w.From) {
			last.To = w.To
			last.Marks.merge(&w.Marks)
			last.Ruling = rules.on(last)
		} else {
			kept = append(kept, w)
		}
	}
	return kept
}
