package goodput

import (
	"iter"
	"slices"
)

// owners yields each tokens or flops item of a window with its step, or nil if that is not
// in the window. Its step is the last with its number to have begun by then, else the next.
func owners(items []item) iter.Seq2[*item, *item] {
	return func(yield func(work, step *item) bool) {
		if !slices.ContainsFunc(items, func(it item) bool { return it.isWork() }) {
			return
		}
		byNumber := map[int64]*item{}
		for i := len(items) - 1; i >= 0; i-- {
			if it := &items[i]; it.isStep() && it.is(numbered) {
				byNumber[it.step] = it
			}
		}
		var latest *item
		for i := range items {
			switch it := &items[i]; {
			case it.isStep():
				if latest = it; it.is(numbered) {
					byNumber[it.step] = it
				}
			case it.isWork():
				step := latest
				if it.is(numbered) {
					step = byNumber[it.step]
				}
				if !yield(it, step) {
					return
				}
			}
		}
	}
}

// work is what the kept steps got done.
type work struct {
	Tokens, Flops float64
	BareTokens    float64 // those of steps that gave no FLOPs
	// How many records each sum has, since a float that was added and taken out may not be 0.
	TokenCount, FlopCount, BareCount int64
}

func (w *work) add(items []item, from int64, sign int64) {
	type key struct {
		step   *item
		number int64
	}
	keyOf := func(it, step *item) key {
		if step != nil {
			return key{step: step}
		}
		return key{number: it.step}
	}
	hasFlops := map[key]bool{}
	for it, step := range owners(items) {
		if it.kind == flopsItem && it.start >= from && !it.is(lost) {
			hasFlops[keyOf(it, step)] = true
			w.Flops, w.FlopCount = w.Flops+float64(sign)*it.value, w.FlopCount+sign
		}
	}
	for it, step := range owners(items) {
		if it.kind == tokensItem && it.start >= from && !it.is(lost) {
			w.Tokens, w.TokenCount = w.Tokens+float64(sign)*it.value, w.TokenCount+sign
			if !hasFlops[keyOf(it, step)] {
				w.BareTokens, w.BareCount = w.BareTokens+float64(sign)*it.value, w.BareCount+sign
			}
		}
	}
}
