package load

import (
	"slices"
	"time"
)

// mostIdleShare is how much of a measured request another active instance may be idle for.
const mostIdleShare = 0.05

// idleTimes are the pauses of a lane whose turns start idle.
type idleTimes struct {
	// pauses are in order. The last has no end while it lasts.
	pauses []pause
	// isUnknown says that the lane does not tell when it is busy.
	isUnknown bool
}

type pause struct{ from, to time.Time }

func (t *idleTimes) isIdle() bool { return len(t.pauses) > 0 && t.pauses[len(t.pauses)-1].to.IsZero() }

func (t *idleTimes) begin(at time.Time) { t.pauses = append(t.pauses, pause{from: at}) }

func (t *idleTimes) end(at time.Time) {
	if t.isIdle() {
		t.pauses[len(t.pauses)-1].to = at
	}
}

// between adds up the pauses within a time that has passed.
func (t *idleTimes) between(from, to time.Time) (idle time.Duration) {
	for _, p := range slices.Backward(t.pauses) {
		end := to
		if !p.to.IsZero() && p.to.Before(to) {
			end = p.to
		}
		idle += max(0, min(end.Sub(p.from), end.Sub(from)))
		if p.from.Before(from) {
			break
		}
	}
	return idle
}

// pauseAfterTurn begins the pause that lasts until the lane's next turn has connected.
func (d *driver) pauseAfterTurn(lane *laneState, r Result) {
	switch {
	case !lane.StartsIdle || lane.idle.isUnknown || r.Err != nil:
	case lane.idle.isIdle():
		lane.idle = idleTimes{isUnknown: true}
		d.outcome.NeverConnected = true
	default:
		lane.idle.begin(r.End)
	}
}

// waitsForOthers reports whether another lane is idle now, so that a request which began now would not count.
func (d *driver) waitsForOthers(lane *laneState) bool {
	// Each other lane gets this many turns to stay busy for a whole request.
	const tries = 3
	pauses, pausing := d.pausesBesides(lane)
	if pauses-lane.pausesAtLastMeasured > tries*pausing {
		lane.toleratesIdle = true
	}
	if lane.StartsIdle || lane.toleratesIdle {
		return false
	}
	return slices.ContainsFunc(d.lanes, func(other *laneState) bool { return other.idle.isIdle() })
}

// pausesBesides counts the other lanes' pauses, and the lanes that have any.
func (d *driver) pausesBesides(lane *laneState) (pauses, pausing int) {
	for _, other := range d.lanes {
		if other != lane && len(other.idle.pauses) > 0 {
			pauses += len(other.idle.pauses)
			pausing++
		}
	}
	return pauses, pausing
}

// counts reports whether a request that was meant to be measured still is, now that it has ended. A failure always is.
func (d *driver) counts(lane *laneState, r Result) bool {
	busyFrom := r.Start
	if n := len(lane.idle.pauses); n > 0 && !lane.idle.isIdle() {
		busyFrom = lane.idle.pauses[n-1].to
	}
	wasIdle := func(other *laneState) bool {
		return other != lane && other.idle.between(busyFrom, r.End).Seconds() > mostIdleShare*r.End.Sub(busyFrom).Seconds()
	}
	if r.Err == nil && !lane.idle.isIdle() && slices.ContainsFunc(d.lanes, wasIdle) {
		if !lane.Once && !lane.toleratesIdle {
			return false
		}
		d.outcome.PartlyIdle = true
	}
	lane.pausesAtLastMeasured, _ = d.pausesBesides(lane)
	return true
}
