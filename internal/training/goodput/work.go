package goodput

import (
	"iter"
	"slices"
)

// workWithSteps yields each tokens, samples or flops item of a window with its step, or with nil if that is not in the window.
// Where a number was used twice, the step is the last with it that had begun, or else the first to come.
func workWithSteps(items []item) iter.Seq2[*item, *item] {
	return func(yield func(work, step *item) bool) {
		if !slices.ContainsFunc(items, func(it item) bool { return it.isWork() }) {
			return
		}
		byNumber := map[int64]*item{}
		for i := len(items) - 1; i >= 0; i-- {
			if it := &items[i]; it.isStep() && it.is(hasStep) {
				byNumber[it.step] = it
			}
		}
		var latest *item
		for i := range items {
			it := &items[i]
			switch {
			case it.isStep():
				latest = it
				if it.is(hasStep) {
					byNumber[it.step] = it
				}
			case it.isWork():
				step := latest
				if it.is(hasStep) {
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
	Tokens, Samples, Flops float64
	BareTokens             float64 // the tokens of the steps that reported no FLOPs
	// These count the records in each sum. They tell when it is empty, since rounding may leave it a little off 0.
	TokenCount, SampleCount, FlopCount, BareCount int64
}

// add counts the kept work that begins at from or later, or with a sign of -1 subtracts it.
func (w *work) add(items []item, from int64, sign int64) {
	// A step that is not in the window is known by its number alone.
	type stepKey struct {
		step   *item
		number int64
	}
	keyOf := func(it, step *item) stepKey {
		if step != nil {
			return stepKey{step: step}
		}
		return stepKey{number: it.step}
	}
	hasFlops := map[stepKey]bool{}
	for it, step := range workWithSteps(items) {
		if it.kind == flopsItem && it.start >= from && !it.is(lost) {
			hasFlops[keyOf(it, step)] = true
			w.Flops += float64(sign) * it.value
			w.FlopCount += sign
		}
		if it.kind == samplesItem && it.start >= from && !it.is(lost) {
			w.Samples += float64(sign) * it.value
			w.SampleCount += sign
		}
	}
	for it, step := range workWithSteps(items) {
		if it.kind == tokensItem && it.start >= from && !it.is(lost) {
			w.Tokens += float64(sign) * it.value
			w.TokenCount += sign
			if !hasFlops[keyOf(it, step)] {
				w.BareTokens += float64(sign) * it.value
				w.BareCount += sign
			}
		}
	}
}

// totalFlops is the reported FLOPs, and for the steps that reported none, 6 for each parameter and token.
func (w *work) totalFlops(params float64) (flops float64, isKnown bool) {
	if w.FlopCount > 0 {
		flops = w.Flops
		isKnown = true
	}
	if w.BareCount > 0 && params > 0 {
		flops += 6 * params * w.BareTokens
		isKnown = true
	}
	return flops, isKnown
}
