// Package goodput keeps the accounts of a training run: where its wall time went.
//
// Records may come in any order and more than once. Each rank's time is cut into
// windows of about a thousand records, and the run holds only sums over them, so
// a summary costs the same however long the run is.
package goodput

import (
	"bytes"
	"encoding/gob"
	"slices"

	"stallwatch/internal/training/span"
)

// Version is that of a snapshot and its windows. Raise it with any change to them or
// to the accounting: a store then rebuilds them from the records.
const Version = 3

// Run is the accounts of one run. It is not safe for concurrent use, and after an error it is of no use.
type Run struct {
	state state
	shelf Shelf
}

// state is what a snapshot holds.
type state struct {
	Records     int64
	Seen        map[string]*seen
	Names       names
	Ranks       map[int]*rank
	Lowest      int // the lowest rank that has a span, phase or event
	LastWindow  int64
	Approximate bool

	Events     []Event // the latest, sorted
	EventCount int64
	Metrics    map[string]*metric
	Samples    map[sampleKey]*metric
	Unlisted   int64 // values of metrics and samples past the limits on their number
}

// New returns a run that lives in memory. It keeps 32 MiB of detail, about two million
// records; a late record or a restart that reaches back further makes it Approximate.
func New() *Run { return NewOn(&memoryShelf{windows: map[int64][]byte{}, budget: 32 << 20}) }

// NewOn returns an empty run that keeps its windows on shelf.
func NewOn(shelf Shelf) *Run {
	return &Run{shelf: shelf, state: state{
		Seen: map[string]*seen{}, Names: newNames(), Ranks: map[int]*rank{}, Lowest: span.MaxRank + 1,
		Metrics: map[string]*metric{}, Samples: map[sampleKey]*metric{},
	}}
}

// Restore returns the run of a snapshot, whose windows are on shelf.
func Restore(snapshot []byte, shelf Shelf) (*Run, error) {
	r := &Run{shelf: shelf}
	return r, gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&r.state)
}

// Snapshot settles the run and returns all of it but the windows.
func (r *Run) Snapshot() ([]byte, error) {
	if err := r.settleAll(); err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(&r.state)
	return b.Bytes(), err
}

// Add counts a valid record, unless its source and seq were seen before. Only a shelf can fail, so a run from New never does.
func (r *Run) Add(record *span.Record) (fresh bool, err error) {
	s := &r.state
	if s.Seen[record.Source] == nil {
		s.Seen[record.Source] = &seen{}
	}
	if !s.Seen[record.Source].add(record.Seq) {
		return false, nil
	}
	s.Records++
	k := s.Ranks[record.Rank]
	if k == nil {
		k = newRank(record.Rank)
		s.Ranks[record.Rank] = k
	}
	k.First = min(k.First, record.Start)
	if record.Kind == span.Metric {
		s.addMetric(k, record)
	} else {
		s.addTimed(k, record)
	}
	if len(k.pending) >= 4*windowSize {
		err = r.settle(k)
		r.trim()
	}
	return true, err
}

func (s *state) addTimed(k *rank, record *span.Record) {
	k.Timed, s.Lowest = true, min(s.Lowest, k.Number)
	kind := spanItem
	switch record.Kind {
	case span.Phase:
		kind = phaseItem
	case span.Event:
		kind = eventItem
		s.addEvent(k, record)
	}
	it := newItem(record, kind, s.Names.id(record.Name))
	if it.isStep() && it.is(numbered) && k.Number == s.Lowest {
		k.Steps.add(it.step, float64(it.end-it.start)/1e9, 1)
	}
	k.pending = append(k.pending, it)
}

func (r *Run) settleAll() error {
	for _, k := range r.state.Ranks {
		if err := r.settle(k); err != nil {
			return err
		}
	}
	r.trim()
	return nil
}

func (r *Run) trim() {
	if memory, ok := r.shelf.(*memoryShelf); ok {
		memory.trim(r.state.Ranks)
	}
}

// timedRanks leaves out a rank that has only metrics, such as an agent's samples.
func (s *state) timedRanks() []*rank {
	var ranks []*rank
	for _, k := range s.Ranks {
		if k.Timed {
			ranks = append(ranks, k)
		}
	}
	slices.SortFunc(ranks, func(a, b *rank) int { return a.Number - b.Number })
	return ranks
}
