package goodput

import "slices"

// windowSize is about how many items begin in a window. Tests lower it.
var windowSize = 1024

// window is a stretch of one rank's time, with every item that touches it. A rank's
// windows cover all time without a gap, and none has a job_start inside it.
type window struct {
	ID       int64 // its items' place on the shelf; 0 if it has none yet
	From, To int64
	Marks    marks
	// Carried is the earliest start of a step that reaches in from before, and CarriedHigh the highest number of one.
	Carried, CarriedHigh int64
	Ruling               ruling // under which it was counted
}

func (w *window) describe(items []item) {
	w.Marks, w.Carried, w.CarriedHigh = noMarks, never, always
	for i := range items {
		if it := &items[i]; it.start >= w.From {
			w.Marks.note(it)
		} else if it.isStep() {
			w.Carried, w.CarriedHigh = min(w.Carried, it.start), max(w.CarriedHigh, it.step)
		}
	}
}

// opened is a window with its items, taken out of the totals.
type opened struct {
	*window
	items []item
}

// split cuts a window at each job_start inside it, and where it has grown large.
func (o opened) split(starts []int64) []opened {
	var parts []opened
	for {
		at := o.fullAt()
		if i, _ := slices.BinarySearch(starts, o.From+1); i < len(starts) {
			at = min(at, starts[i])
		}
		if at >= o.To {
			return append(parts, o)
		}
		n, _ := slices.BinarySearchFunc(o.items, at, func(it item, at int64) int { return int(it.start - at) })
		head := opened{&window{ID: o.ID, From: o.From, To: at}, slices.Clone(o.items[:n])}
		for i := n - 1; i >= 0; i-- { // move what reaches the cut up against the rest
			if o.items[i].end >= at {
				n--
				o.items[n] = o.items[i]
			}
		}
		parts, o = append(parts, head), opened{&window{From: at, To: o.To}, o.items[n:]}
	}
}

// fullAt is where to cut a large window: at the start of a step if one is near, so
// that a step stays with its phases and tokens, and never through a great many spans.
func (o opened) fullAt() int64 {
	for i := windowSize; i < len(o.items)-windowSize/4; i++ {
		it := &o.items[i]
		if it.start <= o.From || it.start == o.items[i-1].start || (!it.isStep() && i < 16*windowSize) {
			continue
		}
		through := 0
		for j := range i {
			if o.items[j].end >= it.start {
				through++
			}
		}
		if through <= i/2 {
			return it.start
		}
		i *= 2
	}
	return never
}
