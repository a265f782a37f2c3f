package goodput

import (
	"cmp"

	"stallwatch/internal/training/span"
)

type itemKind uint8

// The values of kinds and flags are stored in windows.
const (
	spanItem itemKind = iota
	phaseItem
	eventItem
	tokensItem
	flopsItem
	samplesItem
)

type flags uint8

const (
	failed       flags = 1 << iota
	concurrent         // a background span or a recorded phase, which runs beside the others and takes no time from them
	autoNumbered       // the step's number did not come from the trainer
	hasStep            // it has a step number
	lost               // it failed or was done again; markLost sets this
)

// item is what the accounts need of a record.
type item struct {
	start, end, step, seq int64
	value                 float64
	name                  nameID
	kind                  itemKind
	flags                 flags
}

func newItem(r *span.Record, kind itemKind, name nameID) item {
	it := item{start: r.Start, end: r.Start, step: r.Step, seq: r.Seq, value: r.Value, name: name, kind: kind}
	if it.hasLength() {
		it.end = r.End
	}
	it.set(failed, r.Failed)
	it.set(concurrent, r.Background || (r.Recorded && kind == phaseItem))
	it.set(autoNumbered, r.Counted || !r.HasStep)
	it.set(hasStep, r.HasStep)
	return it
}

func (it *item) is(f flags) bool { return it.flags&f != 0 }

func (it *item) set(f flags, on bool) {
	if on {
		it.flags |= f
	} else {
		it.flags &^= f
	}
}

func (it *item) hasLength() bool { return it.kind == spanItem || it.kind == phaseItem }

func (it *item) isStep() bool {
	return it.kind == spanItem && it.name == stepName && !it.is(concurrent)
}

func (it *item) isWork() bool {
	return it.kind == tokensItem || it.kind == flopsItem || it.kind == samplesItem
}

// outerFirst orders items by their start, and an enclosing item before those inside it.
// Of two with the same start and end, the inner one was closed first and so has the lower seq.
func outerFirst(a, b item) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(b.seq, a.seq))
}
