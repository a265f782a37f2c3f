// Package goodput keeps the accounts of a training run: where its wall time went.
//
// Records may come in any order and more than once. Each rank's time is cut into
// windows of about a thousand records, and the run holds only sums over them, so
// a summary costs the same however long the run is.
package goodput

import (
	"bytes"
	"encoding/gob"
	"errors"
	"slices"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
)

// Version is that of a snapshot and its windows. Raise it with any change to them or to the accounting:
// each stored run is then counted again from its records, the next time it is read.
const Version = 5

// Run is the accounts of one run. It is not safe for concurrent use, and after an error it is of no use.
type Run struct {
	state   state
	windows WindowStore
}

// state is what a snapshot holds. Gob stores it, and every type inside it, by the names of the exported fields.
// Renaming one of those needs a new Version; the types themselves can be renamed freely.
type state struct {
	Records     int64
	Seen        map[string]*seqSet
	Names       names
	Ranks       map[int]*rankAccounts
	Lowest      int   // the lowest rank that has a span, phase or event
	LastWindow  int64 // the highest ID that a window has been given
	Approximate bool  // a window was needed after memoryWindows had forgotten it

	SaveLog saveLog
	About   map[string]aboutField
	Watch   watchLog
	Xids    []xid // the latest

	Tally      map[string]int64 // by source: the records that its agent took
	Misdated   int64            // records that were left out for their time
	WasDeleted bool             // while its job went on

	Events     []Event // the latest, sorted
	EventCount int64
	Metrics    map[string]*metric
	Samples    map[sampleKey]*metric
	Unlisted   int64 // values of metrics and samples past the limits on their number
}

// New returns a run that lives in memory. It keeps 32 MiB of detail, about two million
// records; a late record or a restart that reaches back further makes it Approximate.
func New() *Run { return NewOn(&memoryWindows{windows: map[int64][]byte{}, budget: 32 << 20}) }

// NewOn returns an empty run that keeps its windows in a store.
func NewOn(windows WindowStore) *Run {
	return &Run{windows: windows, state: state{
		Seen: map[string]*seqSet{}, Names: newNames(), Ranks: map[int]*rankAccounts{}, Lowest: span.MaxRank + 1,
		Metrics: map[string]*metric{}, Samples: map[sampleKey]*metric{},
	}}
}

// Restore returns the run of a snapshot, whose windows are in a store.
func Restore(snapshot []byte, windows WindowStore) (*Run, error) {
	r := &Run{windows: windows}
	return r, gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&r.state)
}

// Snapshot counts what is pending, and returns all of the run but its windows.
func (r *Run) Snapshot() ([]byte, error) {
	if err := r.countAllPending(); err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(&r.state)
	return b.Bytes(), err
}

// Add counts a valid record, unless its source and seq were seen before. Only a WindowStore can fail, so a run from New never does.
func (r *Run) Add(record *span.Record) (fresh bool, err error) {
	s := &r.state
	if s.Seen[record.Source] == nil {
		s.Seen[record.Source] = &seqSet{}
	}
	if !s.Seen[record.Source].add(record.Seq) {
		return false, nil
	}
	s.Records++
	rank := s.Ranks[record.Rank]
	if rank == nil {
		rank = newRankAccounts(record.Rank)
		s.Ranks[record.Rank] = rank
	}
	rank.First = min(rank.First, record.Start)
	if record.Kind == span.Metric {
		s.addMetric(rank, record)
	} else {
		s.addTimed(rank, record)
	}
	if len(rank.pending) >= 4*windowSize {
		err = r.countPending(rank)
		r.trim()
	}
	return true, err
}

// CountsWith says how many ranks and sources the run would have after a record. Each is 0 if the record brings no new one.
func (r *Run) CountsWith(record *span.Record) (ranks, sources int) {
	if r.state.Ranks[record.Rank] == nil {
		ranks = len(r.state.Ranks) + 1
	}
	if r.state.Seen[record.Source] == nil {
		sources = len(r.state.Seen) + 1
	}
	return ranks, sources
}

func (s *state) addTimed(rank *rankAccounts, record *span.Record) {
	rank.Timed = true
	s.adopt(rank, record)
	s.Lowest = min(s.Lowest, rank.Number)
	kind := spanItem
	switch record.Kind {
	case span.Phase:
		kind = phaseItem
	case span.Event:
		kind = eventItem
		s.addEvent(rank, record)
	}
	it := newItem(record, kind, s.Names.id(record.Name))
	if it.name == checkpointName && kind == spanItem {
		s.SaveLog.noteCheckpoint(it.start)
		if !it.is(concurrent) {
			rank.noteSave(interval{it.start, it.end})
		}
		if isSet(record, "staging") {
			it.name = stagingName
		}
	}
	if it.isStep() {
		rank.process(record.Source).addStep(&it)
	}
	if it.isStep() && it.is(hasStep) {
		rank.StepEnds.add(it.step, it.end)
	}
	if it.isStep() && it.is(hasStep) && rank.Number == s.Lowest {
		length := seconds(it.end - it.start)
		paused, _ := jsonscan.Float(record.Attr("paused_s")) // between its micro-batches; without it, 0
		length -= min(max(paused, 0), length)
		rank.Steps.add(it.step, length, 1)
		rank.chartStep(&it, length)
	}
	rank.pending = append(rank.pending, it)
}

func (r *Run) countAllPending() error {
	for _, rank := range r.state.Ranks {
		if err := r.countPending(rank); err != nil {
			return err
		}
	}
	err := errors.Join(r.findResumes(), r.applyStalls())
	r.trim()
	return err
}

func (r *Run) trim() {
	if memory, ok := r.windows.(*memoryWindows); ok {
		memory.trim(r.state.Ranks)
	}
}

// timedRanks leaves out a rank that has only metrics, such as an agent's samples.
func (s *state) timedRanks() []*rankAccounts {
	var ranks []*rankAccounts
	for _, rank := range s.Ranks {
		if rank.Timed {
			ranks = append(ranks, rank)
		}
	}
	slices.SortFunc(ranks, func(a, b *rankAccounts) int { return a.Number - b.Number })
	return ranks
}
