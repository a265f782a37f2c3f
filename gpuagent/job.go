package main

import (
	"fmt"
	"io"
	"log"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/profiling"
	"stallwatch/gpuagent/record"
	"stallwatch/gpuagent/spool"
	"stallwatch/gpuagent/vigil"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

// job is what the agent knows of its command. Records pass through it to the accounts and the outbox.
type job struct {
	source  *record.Source
	ownRank int
	log     *log.Logger
	// outbox is nil where the records have nowhere to go.
	outbox *outbox.Outbox
	// profiles is nil where there is no server.
	profiles *profiling.Relay
	// These tell why a command timed nothing. hooked is set if automatic timing attached to PyTorch.
	autoIsOff, hooked, hasRecords bool
	// vigil is nil if it could not start.
	vigil *vigil.Vigil
	began int64
	// signalled gets a value when the agent gets a signal.
	signalled chan struct{}
	// lastStepEnd is the latest of any rank. The vigil reads it while it holds a lock of its own.
	lastStepEnd atomic.Int64

	mu       sync.Mutex
	parser   span.Parser
	batch    outbox.Batch
	accounts *goodput.Run
	// lastSeen is the latest time in each rank's records.
	lastSeen map[int]int64
	invalid  int
	// about is what the run is. It is nil once it has been sent.
	about record.Attrs
}

func newJob(ownRank int, log *log.Logger) *job {
	return &job{source: record.NewSource(), ownRank: ownRank, log: log, accounts: goodput.New(), lastSeen: map[int]int64{}, signalled: make(chan struct{}, 1)}
}

// take accepts lines from a training process.
func (j *job) take(lines []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for class := range j.batch {
		j.batch[class] = j.batch[class][:0]
	}
	for _, line := range span.Lines(lines) {
		r, err := j.parser.Parse(line)
		if err != nil {
			j.invalid++
			if j.invalid == 1 {
				j.log.Printf("the command sent a line that is no record: %v", err)
			}
			continue
		}
		j.lastSeen[r.Rank] = max(j.lastSeen[r.Rank], r.End)
		if r.Kind == span.Span && r.Name == goodput.Step {
			j.lastStepEnd.Store(max(j.lastStepEnd.Load(), r.End))
		}
		_, _ = j.accounts.Add(&r) // accounts in memory cannot fail
		class := classOf(&r)
		j.batch[class] = append(j.batch[class], line...)
		j.batch[class] = append(j.batch[class], '\n')
		if r.Kind == span.Event {
			j.actOn(&r)
		}
	}
	if j.outbox != nil {
		j.outbox.Add(j.batch)
	}
}

// actOn is called with j.mu held. What the run is goes with its first event, so that it adds no rank and no time.
func (j *job) actOn(event *span.Record) {
	if j.about != nil {
		j.batch[spool.Event] = append(j.batch[spool.Event], j.source.Event(goodput.AboutEvent, event.Rank, event.Start, j.about)...)
		j.about = nil
	}
	if event.Name == profiling.EventName && j.profiles != nil {
		j.profiles.Take(event)
	}
}

func classOf(r *span.Record) spool.Class {
	switch {
	case r.Kind == span.Phase:
		return spool.Detail
	case r.Kind == span.Event, r.Name == "dropped_records", r.Name == trouble.TallyRecord:
		return spool.Event
	}
	return spool.Step
}

func (j *job) takeSamples(lines []byte) { j.outbox.Add(outbox.Batch{spool.Detail: lines}) }

func (j *job) hurry() {
	select {
	case j.signalled <- struct{}{}:
	default:
	}
	if j.outbox != nil {
		j.outbox.Hurry()
	}
}

// ranks gives the latest time of each rank that has sent records. If none has, it gives the agent's own rank.
func (j *job) ranks() map[int]int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.lastSeen) == 0 {
		return map[int]int64{j.ownRank: 0}
	}
	return maps.Clone(j.lastSeen)
}

// lowestRank is the one that the agent's samples and counts go under.
func (j *job) lowestRank() int { return slices.Min(slices.Collect(maps.Keys(j.ranks()))) }

// end records the job's outcome for each rank. broken is how many lines never arrived whole.
func (j *job) end(o outcome, broken int) {
	j.hasRecords = len(j.lastSeen) > 0
	for _, rank := range j.unbegunRanks(o) {
		j.take(j.source.Event("job_start", rank, j.began, record.Attrs{}))
	}
	ranks := j.ranks()
	if _, isKnown := ranks[o.rank]; !isKnown {
		o.rank = j.lowestRank()
	}
	if o.isUnknown {
		j.log.Print("a trainer is still running, and is no longer timed")
		ranks = nil
	}
	var lines []byte
	for rank, last := range ranks {
		attrs := record.Attrs{"exit_code": o.status}
		if rank == o.rank && o.death != nil {
			attrs["death"] = o.death
		}
		// A rank's last record may be later than at: its clock differs a little from ours, and it may outlive its launcher.
		lines = append(lines, j.source.Event("job_end", rank, max(o.at, last), attrs)...)
	}
	if lost := broken + j.invalid; lost > 0 {
		j.log.Printf("dropped %s from the command: cut off, too long, or no record", figure.Plural(lost, "line"))
		lines = append(lines, j.source.Dropped(j.lowestRank(), lost, "buffer")...)
	}
	j.take(append(lines, j.tally()...))
}

func (j *job) whyNothingWasTimed() string {
	switch {
	case j.autoIsOff:
		return "automatic timing is off, and the command made no call to stallwatch"
	case j.hooked:
		return "no training step was seen in PyTorch. To mark one by hand, import stallwatch and put it under \"with stallwatch.step():\""
	}
	return "the timing hook never loaded into a process that imports PyTorch. It comes through PYTHONPATH, so a wrapper must keep that " +
		"(PYTHONPATH=src:$PYTHONPATH) or start gpuagent itself, and python must run without -I, -E and -S"
}

// summarise is called after end, when no other goroutine has records to add.
func (j *job) summarise(to io.Writer, describe func(*goodput.Summary) *present.Document) {
	summary, err := j.accounts.Summary()
	switch {
	case err != nil:
		j.log.Printf("there is no summary: %v", err)
	case !j.hasRecords && summary.Failure != nil:
		j.log.Print("nothing was timed before the command failed. " + summary.Failure.Text)
		j.log.Print("if it had been training for a while, then " + j.whyNothingWasTimed())
	case summary.WallTimeS == 0 || !j.hasRecords:
		j.log.Print("nothing was timed: " + j.whyNothingWasTimed())
	default:
		fmt.Fprint(to, describe(summary).Text())
	}
}
