package goodput

import (
	"cmp"
	"slices"
)

// windowSize is about how many items begin in a window. Tests lower it.
var windowSize = 1024

// window is a stretch of one rank's time, with every item that touches it. A rank's
// windows cover all time without a gap, and none has a job_start inside it.
type window struct {
	ID       int64 // the key of its items in the WindowStore; 0 if it has none yet
	From, To int64
	Marks    marks
	// Of the steps that began in an earlier window and reach into this one,
	// Carried is the earliest start and CarriedHigh the highest number.
	Carried, CarriedHigh int64
	// Ruling is the bounds with which it was last counted. Snapshots store it under this name.
	Ruling lossBounds
	// Stalls are the times in it that were then left out.
	Stalls []interval
	Pace   windowPace // only for the lowest rank
	// Lead is the nanoseconds, by category, of the spans that end before its first step, or of all if it has none.
	Lead map[nameID]int64
}

func (w *window) setMarks(items []item) {
	w.Marks = noMarks
	w.Carried = plusInf
	w.CarriedHigh = minusInf
	for i := range items {
		it := &items[i]
		if it.start >= w.From {
			w.Marks.note(it)
		} else if it.isStep() {
			w.Carried = min(w.Carried, it.start)
			w.CarriedHigh = max(w.CarriedHigh, it.step)
		}
	}
}

// openWindow is a window that has been subtracted from the totals, with its items in the order of outerFirst.
type openWindow struct {
	*window
	items []item
}

// split cuts a window at each job_start inside it, and where it has grown large.
func (o openWindow) split(starts []int64) []openWindow {
	var parts []openWindow
	rest := o
	for {
		at := rest.sizeLimit()
		if next, _ := slices.BinarySearch(starts, rest.From+1); next < len(starts) {
			at = min(at, starts[next])
		}
		if at >= rest.To {
			return append(parts, rest)
		}
		var head openWindow
		head, rest = rest.cut(at)
		parts = append(parts, head)
	}
}

// cut makes two windows of one. An item that is open at the cut goes into both. The tail takes over o's slice.
func (o openWindow) cut(at int64) (head, tail openWindow) {
	first, _ := slices.BinarySearchFunc(o.items, at, func(it item, at int64) int { return cmp.Compare(it.start, at) })
	head = openWindow{&window{ID: o.ID, From: o.From, To: at}, slices.Clone(o.items[:first])}
	for i := first - 1; i >= 0; i-- {
		if o.items[i].end >= at {
			first--
			o.items[first] = o.items[i]
		}
	}
	return head, openWindow{&window{From: at, To: o.To}, o.items[first:]}
}

// sizeLimit is the time at which to cut a large window, or plusInf. It prefers the start of a step, so that a step
// stays with its phases and tokens. It avoids a time at which most items are open, since both parts would hold them.
func (o openWindow) sizeLimit() int64 {
	for i := windowSize; i < len(o.items)-windowSize/4; i++ {
		it := &o.items[i]
		startsAnInstant := it.start > o.From && it.start != o.items[i-1].start
		canWaitForAStep := i < 16*windowSize
		if !startsAnInstant || (canWaitForAStep && !it.isStep()) {
			continue
		}
		stillOpen := 0
		for j := range i {
			if o.items[j].end >= it.start {
				stillOpen++
			}
		}
		if stillOpen <= i/2 {
			return it.start
		}
		i *= 2 // trying every item would take quadratic time
	}
	return plusInf
}
