package goodput

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"

	"stallwatch/internal/training/span"
)

type itemKind uint8

const (
	spanItem itemKind = iota
	phaseItem
	eventItem
	tokensItem
	flopsItem
)

type flags uint8

const (
	failed   flags = 1 << iota
	apart          // a background span or a recorded phase: it takes time from nothing
	counted        // the step's number was made up
	numbered       // it has a step number
	lost           // derived, by rules.mark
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
	if kind <= phaseItem {
		it.end = r.End
	}
	it.set(failed, r.Failed)
	it.set(apart, r.Background || (r.Recorded && kind == phaseItem))
	it.set(counted, r.Counted || !r.HasStep)
	it.set(numbered, r.HasStep)
	return it
}

func (it *item) is(f flags) bool { return it.flags&f != 0 }

func (it *item) set(f flags, on bool) {
	if it.flags &^= f; on {
		it.flags |= f
	}
}

func (it *item) isStep() bool { return it.kind == spanItem && it.name == stepName && !it.is(apart) }
func (it *item) isWork() bool { return it.kind >= tokensItem }

// outerFirst orders items so that of those open at an instant, the last one owns it.
// Of two with the same times, the inner one closed first and so has the lower seq.
func outerFirst(a, b item) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(b.seq, a.seq))
}

// pack writes each field as its difference from the item before.
func pack(items []item) []byte {
	b := binary.AppendUvarint(make([]byte, 0, 14*len(items)), uint64(len(items)))
	var last item
	for _, it := range items {
		b = append(b, byte(it.kind)<<5|byte(it.flags))
		for _, n := range [...]int64{int64(it.name), it.start - last.start, it.end - it.start, it.step - last.step, it.seq - last.seq} {
			b = binary.AppendVarint(b, n)
		}
		if it.isWork() {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(it.value))
		}
		last = it
	}
	return b
}

var errDamaged = errors.New("a window of the run is damaged")

func unpack(b []byte) ([]item, error) {
	count, size := binary.Uvarint(b)
	if size <= 0 || count > uint64(len(b)) {
		return nil, errDamaged
	}
	b = b[size:]
	items := make([]item, count)
	var it item
	for i := range items {
		if len(b) == 0 {
			return nil, errDamaged
		}
		it.kind, it.flags, it.value, b = itemKind(b[0]>>5), flags(b[0]&31), 0, b[1:]
		var n [5]int64
		for j := range n {
			if n[j], size = binary.Varint(b); size <= 0 {
				return nil, errDamaged
			}
			b = b[size:]
		}
		it.name, it.start, it.step, it.seq = nameID(n[0]), it.start+n[1], it.step+n[3], it.seq+n[4]
		it.end = it.start + n[2]
		if it.isWork() {
			if len(b) < 8 {
				return nil, errDamaged
			}
			it.value, b = math.Float64frombits(binary.LittleEndian.Uint64(b)), b[8:]
		}
		items[i] = it
	}
	return items, nil
}
