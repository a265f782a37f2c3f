package goodput

import (
	"errors"
	"slices"
	"sort"

	"stallwatch/internal/stats"
	"stallwatch/internal/training/trouble"
)

// rankAccounts is the accounts of one training process, over all its attempts.
type rankAccounts struct {
	Number  int
	First   int64   // the start of its first record
	Timed   bool    // it has a span, phase or event
	Starts  []int64 // the times of its job_start events, sorted
	Exits   []exit
	Windows []*window
	Totals  totals
	Steps   series // their lengths, by number; kept only for the lowest rank

	Processes    map[string]*process // by source
	AttemptSteps map[int64]*series   // like Steps, by the start of their attempt
	IsAdopted    bool                // its first start is made up, since the real one was deleted
	Stalls       []interval          // in order
	Saves        []interval          // the latest
	Pauses       map[string]*pauses  // by cause
	Memory       memoryLog

	Resumes map[int64]resume // by the time of a restart

	StepEnds     stepEnds
	PeerWait     int64            // nanoseconds of its forward passes in which it waited for other ranks
	IdleLines    map[string]int64 // nanoseconds between steps, by the line that took them
	IdleForPeers int64            // the part of those in which it waited for other ranks
	UnclearLoop  latestValue      // above 0, with a Note, while automatic timing does not understand the loop

	Setup        Setup
	SetupAt      int64       // the time of the newest record in Setup
	Params, Peak latestValue // the model's parameters, and the device's TFLOPS

	Skips, Aborts int64 // for a non-finite loss or gradient
	// NonfiniteLosses counts those that the trainer reported. NonfiniteSteps are the lowest few steps with one, a skip or an abort.
	NonfiniteLosses int64
	NonfiniteSteps  []int64
	Dropped         int64 // records that its process or agent could not send

	Breaches int64                    // how often a cache counter was over its bound
	Breach   cacheBreach              // the one at the lowest step
	Counters map[int64]*cacheCounters // by step

	// pending items have arrived, but are not yet in a window or in the totals.
	pending []item
}

type exit struct {
	At    int64
	Code  int
	Death trouble.Death // if this rank was the first of its agent's to fail
}

func newRankAccounts(number int) *rankAccounts {
	return &rankAccounts{
		Number: number, First: plusInf, Counters: map[int64]*cacheCounters{}, IdleLines: map[string]int64{},
		Processes: map[string]*process{}, AttemptSteps: map[int64]*series{}, Pauses: map[string]*pauses{},
		Windows: []*window{{From: 0, To: plusInf, Marks: noMarks, Carried: plusInf}},
		Totals:  totals{Categories: map[nameID]int64{}, Phases: map[nameID]*phaseTotals{}, Crossing: map[crossingPhase]stats.Bucket{}},
	}
}

// countPending puts a rank's pending items into its windows, and brings the totals up to date.
func (r *Run) countPending(rank *rankAccounts) error {
	if len(rank.pending) == 0 {
		return nil
	}
	rank.Totals.detailed = rank.Number == r.state.Lowest
	arrived := rank.takePending()
	windows := make([]*window, 0, len(rank.Windows)+1)
	changed := map[*window][]item{}
	for _, w := range rank.Windows {
		if arrived[w] == nil {
			windows = append(windows, w)
			continue
		}
		items, err := r.subtract(rank, w)
		if err != nil {
			return err
		}
		items = append(items, arrived[w]...)
		slices.SortFunc(items, outerFirst)
		for _, part := range (openWindow{w, items}).split(rank.Starts) {
			before := part.Marks
			part.setMarks(part.items)
			if part.window == w {
				w.Marks.merge(&before) // a run in memory may have forgotten the items that set them
			}
			windows = append(windows, part.window)
			changed[part.window] = part.items
		}
	}
	rank.Windows = windows
	return r.recount(rank, changed)
}

// takePending hands each pending item to every window that it touches.
func (rank *rankAccounts) takePending() map[*window][]item {
	byWindow := map[*window][]item{}
	for _, it := range rank.pending {
		first := sort.Search(len(rank.Windows), func(i int) bool { return rank.Windows[i].To > it.start })
		for _, w := range rank.Windows[first:] {
			if w.From > it.end {
				break
			}
			byWindow[w] = append(byWindow[w], it)
		}
	}
	rank.pending = nil
	return byWindow
}

// recount adds the changed windows, which have been subtracted, to the totals again.
// It also counts again each other window in which a restart has changed what is lost, or a stall has changed.
func (r *Run) recount(rank *rankAccounts, changed map[*window][]item) (err error) {
	attempts := rank.attempts()
	for _, w := range rank.Windows {
		items, isChanged := changed[w]
		bounds := attempts.boundsFor(w)
		stalls := rank.stallsIn(w.From, w.To)
		if !isChanged {
			if bounds == w.Ruling && slices.Equal(stalls, w.Stalls) {
				continue
			}
			items, err = r.subtract(rank, w)
			if err != nil {
				return err
			}
		}
		attempts.markLost(items)
		w.Ruling = bounds
		w.Stalls = stalls
		rank.Totals.add(w, items, 1)
		if rank.Totals.detailed {
			w.Pace = paceOf(w, items, attempts.at(w.From).FirstStep, r.state.Names.id(Profiling))
		}
		if w.ID == 0 {
			r.state.LastWindow++
			w.ID = r.state.LastWindow
		}
		r.windows.Put(w.ID, packItems(items))
	}
	return nil
}

// subtract takes a window's share out of the totals, and returns its items.
func (r *Run) subtract(rank *rankAccounts, w *window) ([]item, error) {
	items, err := r.itemsOf(w)
	if errors.Is(err, errForgotten) {
		r.state.Approximate = true
		return nil, nil
	}
	rank.Totals.add(w, items, -1)
	return items, err
}

func (r *Run) itemsOf(w *window) ([]item, error) {
	if w.ID == 0 {
		return nil, nil
	}
	packed, err := r.windows.Get(w.ID)
	if err != nil {
		return nil, err
	}
	return unpackItems(packed)
}
