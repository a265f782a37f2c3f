package goodput

import (
	"errors"
	"slices"
	"sort"
)

// rank is the accounts of one training process, over all its attempts.
type rank struct {
	Number  int
	First   int64   // the start of its first record
	Timed   bool    // it has a span, phase or event
	Starts  []int64 // of job_start events, sorted
	Exits   []exit
	Windows []*window
	Totals  totals
	Steps   series // their lengths, by number; kept only for the lowest rank

	Setup                            Setup
	SetupAt                          int64
	Params, Peak                     latest
	Skips, Aborts, Breaches, Dropped int64
	Breach                           breach
	Counters                         map[int64]*counters

	pending []item
}

type exit struct {
	At   int64
	Code int
}

func newRank(number int) *rank {
	return &rank{
		Number: number, First: never, Counters: map[int64]*counters{},
		Windows: []*window{{From: 0, To: never, Marks: noMarks, Carried: never}},
		Totals:  totals{Categories: map[nameID]int64{}, Phases: map[nameID]*phaseTotals{}, Crossing: map[crossing]tally{}},
	}
}

// settle brings the totals up to date with the pending items.
func (r *Run) settle(k *rank) error {
	if len(k.pending) == 0 {
		return nil
	}
	k.Totals.detailed = k.Number == r.state.Lowest
	arrived := map[*window][]item{}
	for _, it := range k.pending {
		at := sort.Search(len(k.Windows), func(i int) bool { return k.Windows[i].To > it.start })
		for ; at < len(k.Windows) && k.Windows[at].From <= it.end; at++ {
			arrived[k.Windows[at]] = append(arrived[k.Windows[at]], it)
		}
	}
	k.pending = nil

	windows, changed := make([]*window, 0, len(k.Windows)+1), map[*window][]item{}
	for _, w := range k.Windows {
		if arrived[w] == nil {
			windows = append(windows, w)
			continue
		}
		items, err := r.takeOut(k, w)
		if err != nil {
			return err
		}
		items = append(items, arrived[w]...)
		slices.SortFunc(items, outerFirst)
		for _, part := range (opened{w, items}).split(k.Starts) {
			before := part.Marks
			if part.describe(part.items); part.window == w {
				w.Marks.merge(&before) // they outlive forgotten items
			}
			windows, changed[part.window] = append(windows, part.window), part.items
		}
	}
	k.Windows = windows
	return r.recount(k, changed)
}

// recount puts the changed windows back into the totals, and counts again those whose ruling has changed.
func (r *Run) recount(k *rank, changed map[*window][]item) (err error) {
	rules := newRules(k.Starts, k.Windows)
	for _, w := range k.Windows {
		items, isOut := changed[w]
		ruling := rules.on(w)
		if !isOut && ruling == w.Ruling {
			continue
		}
		if !isOut {
			if items, err = r.takeOut(k, w); err != nil {
				return err
			}
		}
		rules.mark(items)
		w.Ruling = ruling
		k.Totals.add(w, items, 1)
		if w.ID == 0 {
			r.state.LastWindow++
			w.ID = r.state.LastWindow
		}
		r.shelf.Put(w.ID, pack(items))
	}
	return nil
}

func (r *Run) takeOut(k *rank, w *window) ([]item, error) {
	items, err := r.itemsOf(w)
	if errors.Is(err, errForgotten) {
		r.state.Approximate = true
		return nil, nil
	}
	k.Totals.add(w, items, -1)
	return items, err
}

func (r *Run) itemsOf(w *window) ([]item, error) {
	if w.ID == 0 {
		return nil, nil
	}
	packed, err := r.shelf.Get(w.ID)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}
