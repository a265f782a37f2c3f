package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Lane is the work of one active instance.
type Lane struct {
	// Workers each send a request as soon as their last one has ended.
	Workers int
	// LeadIn is how many requests each worker sends before one can be measured.
	LeadIn int
	// Requests is how many are measured, at least. More are while other lanes need longer.
	Requests int
	// Once says that exactly one turn is measured, and that any failure ends the step. Such a turn is a whole run of requests.
	Once bool
	// StartsIdle says that each turn leaves the instance idle until it calls Connected, as a tool does while it loads.
	StartsIdle bool
	Send       func(ctx context.Context, turn Turn) Result
}

// Turn is one call of a lane's Send.
type Turn struct {
	// Measured says that it is meant to be. Index counts the lane's measured turns and its others separately.
	Measured  bool
	Index     int
	Connected func()
}

// Outcome is what a step gave.
type Outcome struct {
	// Results has each lane's, in the order of their starts.
	Results [][]Result
	// Lag is how late the client woke up, on average.
	Lag time.Duration
	// PartlyIdle says that something was measured although another lane's instance was idle for a part of it.
	PartlyIdle bool
	// NeverConnected says that a turn which starts idle ended without a word, so that its lane was taken to be always busy.
	NeverConnected bool
}

// Failing is the error of a lane whose instance no longer does any work.
type Failing struct {
	Lane, InARow int
	Last         error
}

func (f *Failing) Error() string {
	if f.InARow == 1 {
		return f.Last.Error()
	}
	return fmt.Sprintf("%d requests in a row failed, the last with: %v", f.InARow, f.Last)
}

// driver is the state that a step's workers share.
type driver struct {
	mu    sync.Mutex
	lanes []*laneState
	// unstarted counts the workers that have not sent a request yet, and running the measured requests that have not ended.
	unstarted, running int
	isOver             bool
	outcome            Outcome
	abort              context.CancelCauseFunc
}

type laneState struct {
	Lane
	index   int
	results []Result
	// admitted counts the measured requests, running or ended.
	admitted                  int
	measuredTurns, otherTurns int
	hasEndedOnce              bool
	failuresInARow            int
	failingSince              time.Time
	idle                      idleTimes
	// pausesAtLastMeasured is how often the other lanes had paused when this one last had a request that counted.
	pausesAtLastMeasured int
	// toleratesIdle is set once the other lanes have shown that they never stay busy for a whole request of this one.
	toleratesIdle bool
}

// Drive keeps every lane busy until each has had its measured requests, and the last of those has ended. It then waits for the
// requests that are left, since a server may go on with one that is cancelled. It reports the share that is done as it goes.
//
// With an error, the outcome has what happened until then.
func Drive(ctx context.Context, lanes []Lane, progress func(share float64)) (Outcome, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	d := &driver{abort: abort}
	for i, lane := range lanes {
		state := &laneState{Lane: lane, index: i}
		if lane.StartsIdle {
			state.idle.begin(time.Now())
		}
		d.lanes = append(d.lanes, state)
		d.unstarted += lane.Workers
	}
	stopWatch := watchLag()
	var workers sync.WaitGroup
	for _, lane := range d.lanes {
		for range lane.Workers {
			workers.Go(func() { d.work(ctx, lane, progress) })
		}
	}
	workers.Wait()
	d.outcome.Lag = stopWatch()
	for _, lane := range d.lanes {
		slices.SortFunc(lane.results, func(a, b Result) int { return a.Start.Compare(b.Start) })
		d.outcome.Results = append(d.outcome.Results, lane.results)
	}
	return d.outcome, context.Cause(ctx)
}

func (d *driver) work(ctx context.Context, lane *laneState, progress func(float64)) {
	freeSince := time.Now()
	for sent := 0; ctx.Err() == nil; sent++ {
		turn, goesOn := d.nextTurn(lane, sent)
		if !goesOn {
			return
		}
		r := lane.Send(ctx, turn)
		r.Measured = turn.Measured
		r.Cancelled = r.Err != nil && ctx.Err() != nil
		if !r.Sent.IsZero() {
			r.Turnaround = r.Sent.Sub(freeSince)
		}
		freeSince = r.End
		progress(d.endTurn(lane, r))
	}
}

// nextTurn decides whether a worker that has sent so many requests sends another, and whether that is measured.
func (d *driver) nextTurn(lane *laneState, sent int) (turn Turn, goesOn bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if sent == 0 {
		d.unstarted--
	}
	if d.isOver {
		return turn, false
	}
	// Without a lead-in, all workers' first requests start together, and each of them counts.
	isUnderWay := sent >= lane.LeadIn && (d.unstarted == 0 || lane.LeadIn == 0)
	hasRoom := !d.allHaveEnough() && (!lane.Once || lane.admitted == 0)
	turn.Measured = isUnderWay && hasRoom && !d.waitsForOthers(lane)
	if turn.Measured {
		turn.Index = lane.measuredTurns
		lane.measuredTurns++
		lane.admitted++
		d.running++
	} else {
		turn.Index = lane.otherTurns
		lane.otherTurns++
	}
	turn.Connected = func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		lane.idle.end(time.Now())
	}
	return turn, true
}

func (d *driver) allHaveEnough() bool {
	return !slices.ContainsFunc(d.lanes, func(lane *laneState) bool {
		if lane.Once {
			return !lane.hasEndedOnce
		}
		return lane.admitted < lane.Requests
	})
}

// endTurn returns the share of the step that is done, which is that of the lane that is furthest behind.
func (d *driver) endTurn(lane *laneState, r Result) (share float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.Measured {
		d.running--
		lane.hasEndedOnce = true
		r.Measured = d.counts(lane, r)
		if !r.Measured {
			lane.admitted--
		}
	}
	lane.results = append(lane.results, r)
	d.pauseAfterTurn(lane, r)
	d.checkFailures(lane, r)
	d.isOver = d.isOver || (d.running == 0 && d.allHaveEnough())
	share = 1
	for _, each := range d.lanes {
		ended := max(0, each.admitted-each.Workers)
		if each.Once && each.hasEndedOnce {
			ended = each.Requests
		}
		share = min(share, float64(ended)/float64(each.Requests))
	}
	return share
}

// checkFailures ends the step once an instance has stopped working, since the others would be measured without it.
// Slow failures, such as timeouts, end it sooner.
func (d *driver) checkFailures(lane *laneState, r Result) {
	const mostRounds, mostSlowRounds = 10, 3
	if r.Err == nil || r.Cancelled {
		lane.failuresInARow = 0
		return
	}
	if lane.failuresInARow == 0 {
		lane.failingSince = r.Start
	}
	lane.failuresInARow++
	rounds := lane.failuresInARow / lane.Workers
	if lane.Once || rounds >= mostRounds || (rounds >= mostSlowRounds && r.End.Sub(lane.failingSince) > time.Minute) {
		d.abort(&Failing{Lane: lane.index, InARow: lane.failuresInARow, Last: r.Err})
	}
}
