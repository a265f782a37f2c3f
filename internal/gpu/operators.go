package gpu

import (
	"cmp"
	"slices"
)

// ShapeTotal is the GPU time of an operator's calls with the same inputs.
type ShapeTotal struct {
	Total
	Shapes string `json:"shapes"`
}

// operatorTally sums GPU time by operator and inputs. Its totals count calls, not kernels.
type operatorTally struct {
	labels  []Label
	byLabel map[int32]*Total
	seen    []uint64 // a bit for each Work.Call
}

func newOperatorTally(names *Names) *operatorTally {
	return &operatorTally{labels: names.Labels, byLabel: map[int32]*Total{}}
}

// totalOf returns a key's total, which it adds if need be.
func totalOf[K comparable](totals map[K]*Total, key K) *Total {
	total := totals[key]
	if total == nil {
		total = &Total{}
		totals[key] = total
	}
	return total
}

func (t *operatorTally) add(w *Work, time int64) {
	total := totalOf(t.byLabel, w.Operator)
	total.note(w.Span, time)
	if !t.isNewCall(w.Call) {
		return
	}
	total.Count++
	// A call that a window cuts counts whole, with all its time, so that the rate stays true.
	label := &t.labels[w.Operator]
	total.Flops += label.Flops
	total.FlopTime += w.CallTime
	if !label.Is16Bit {
		total.OtherFlops += label.Flops
	}
}

func (t *operatorTally) isNewCall(call int32) bool {
	if call < 0 {
		return true
	}
	word := int(call / 64)
	bit := uint64(1) << (call % 64)
	if word >= len(t.seen) {
		t.seen = append(t.seen, make([]uint64, word+1-len(t.seen))...)
	}
	isNew := t.seen[word]&bit == 0
	t.seen[word] |= bit
	return isNew
}

func (t *operatorTally) byName() []Total {
	return sumByName(t.byLabel, func(label int32) string { return t.labels[label].Name })
}

func (t *operatorTally) byShapes() (all []ShapeTotal) {
	byShapes := map[string]Totals{}
	for _, label := range sortedKeys(t.byLabel) {
		shapes := t.labels[label].Shapes
		if shapes == "" {
			continue
		}
		if byShapes[shapes] == nil {
			byShapes[shapes] = Totals{}
		}
		byShapes[shapes].Add(t.labels[label].Name, *t.byLabel[label])
	}
	for shapes, totals := range byShapes {
		for _, total := range totals {
			all = append(all, ShapeTotal{total, shapes})
		}
	}
	slices.SortFunc(all, func(a, b ShapeTotal) int {
		return cmp.Or(largestFirst(a.Total, b.Total), cmp.Compare(a.Shapes, b.Shapes))
	})
	return all
}

// annotationTally sums GPU time by the annotations around its launch.
type annotationTally map[[2]int32]*Total

func (t annotationTally) add(w *Work, time int64) {
	if w.Ranges != [2]int32{} {
		total := totalOf(t, w.Ranges)
		total.Count++
		total.note(w.Span, time)
	}
}

// byName counts work under every annotation that encloses it, and once under a name that is nested in itself.
func (t annotationTally) byName(names *Names) []Total {
	var keys [][2]int32
	for key := range t {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) })
	totals := Totals{}
	for _, key := range keys {
		counted := map[int32]bool{}
		for _, at := range key {
			for depth := 0; at != 0 && depth < maxNesting; depth++ {
				r := names.Ranges[at]
				if !counted[r.Label] {
					totals.Add(names.Labels[r.Label].Name, *t[key])
				}
				counted[r.Label] = true
				at = r.Parent
			}
		}
	}
	return totals.Sorted()
}
