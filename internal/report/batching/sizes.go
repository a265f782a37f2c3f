// Package batching turns a manifest's buckets into what a data loader does with them: batch sizes, steps, padding and settings.
package batching

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

// Sizes says how many rows of a duration make a batch.
type Sizes interface {
	// At is 1 or more for any duration up to Longest.
	At(seconds float64) int
	// Longest is the longest duration of which one row is known to fit. It is 0 if none is.
	Longest() float64
}

// roundingError keeps a budget of 0.3 s from holding only two rows of 0.1 s.
const roundingError = 1e-9

// Budget is the padded seconds in a batch.
type Budget float64

// At implements Sizes.
func (b Budget) At(seconds float64) int { return int(float64(b)/seconds + roundingError) }

// Longest implements Sizes.
func (b Budget) Longest() float64 { return float64(b) }

// margin is the share of the largest batch that is recommended. Real batches vary, and memory fragments.
const margin = 0.9

// Measured is a calibration, by rising duration.
type Measured []measurement

type measurement struct {
	seconds float64
	size    int
}

// NewMeasured orders a calibration. Of two sizes for one duration, the smaller counts.
func NewMeasured(c facts.Calibration) Measured {
	var m Measured
	for _, tried := range c.Buckets {
		m = append(m, measurement{tried.MaxDuration, tried.BatchSize})
	}
	slices.SortFunc(m, func(a, b measurement) int {
		return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.size, b.size))
	})
	return slices.CompactFunc(m, func(a, b measurement) bool { return a.seconds == b.seconds })
}

// next is the index of the shortest measured duration that is at least so long, or -1.
func (m Measured) next(seconds float64) int {
	return slices.IndexFunc(m, func(tried measurement) bool { return tried.seconds >= seconds })
}

// Covers reports whether a duration is no longer than the longest that was tried.
func (m Measured) Covers(seconds float64) bool { return m.next(seconds) >= 0 }

// Has reports whether the very duration was tried.
func (m Measured) Has(seconds float64) bool {
	return m.Covers(seconds) && m[m.next(seconds)].seconds == seconds
}

// AtNext is the size that fitted at the shortest measured duration that is at least a covered one.
func (m Measured) AtNext(seconds float64) int { return m[m.next(seconds)].size }

// At reads a covered duration off between its neighbours, on logarithmic axes, and takes the margin off.
// Below the shortest it goes by that one. A row that fits alone keeps its batch of one.
func (m Measured) At(seconds float64) int {
	if seconds > m.Longest() {
		return 0
	}
	next := m.next(seconds)
	after := m[next]
	fits := float64(after.size)
	if next > 0 {
		before := m[next-1]
		back := math.Log(after.seconds/seconds) / math.Log(after.seconds/before.seconds)
		fits *= math.Pow(float64(before.size)/fits, back)
	}
	return max(1, int(margin*fits+roundingError))
}

// Longest implements Sizes.
func (m Measured) Longest() float64 {
	longest := 0.0
	for _, tried := range m {
		if tried.size < 1 {
			break
		}
		longest = tried.seconds
	}
	return longest
}

// Unfit is the shortest duration of which not one row fitted, or 0.
func (m Measured) Unfit() float64 {
	for _, tried := range m {
		if tried.size < 1 {
			return tried.seconds
		}
	}
	return 0
}

// String is a clause, as in "132 fit at 4 s, 59 at 8 s".
func (m Measured) String() string {
	var parts []string
	for _, tried := range m {
		parts = append(parts, figure.Count(tried.size)+" at "+list(tried.seconds)+" s")
	}
	return strings.Replace(strings.Join(parts, ", "), " at ", " fit at ", 1)
}
