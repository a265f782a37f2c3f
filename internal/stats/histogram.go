package stats

import (
	"maps"
	"math"
	"math/bits"
	"slices"
)

// Histogram counts durations in buckets that are at most 1/128 of their value wide.
// Unlike a t-digest it can subtract a value again, which counting a window twice needs.
type Histogram map[uint16]Bucket

// Bucket holds the number of its durations, and their sum in nanoseconds.
type Bucket struct{ Count, Sum int64 }

const mantissaBits = 7

// bucketOf works like a small float: the high bits are an exponent, and the low ones the duration's leading bits.
func bucketOf(ns int64) uint16 {
	exponent := max(0, bits.Len64(uint64(ns))-mantissaBits-1)
	return uint16(exponent<<mantissaBits + int(ns>>exponent))
}

// Add counts a duration so many times. A negative count subtracts it.
func (h Histogram) Add(ns, count int64) {
	bucket := bucketOf(ns)
	t := h[bucket]
	t.Count += count
	t.Sum += count * ns
	if t.Count == 0 {
		delete(h, bucket)
	} else {
		h[bucket] = t
	}
}

// Quantile is in seconds, within 0.8%, and interpolates as the function Quantile does.
func (h Histogram) Quantile(q float64) float64 {
	var total int64
	for _, t := range h {
		total += t.Count
	}
	buckets := slices.Sorted(maps.Keys(h))
	// nth is the mean of the bucket that holds the nth shortest duration, from 0.
	nth := func(n int64) float64 {
		for _, bucket := range buckets {
			t := h[bucket]
			if n < t.Count {
				return float64(t.Sum) / float64(t.Count)
			}
			n -= t.Count
		}
		return 0
	}
	position, fraction := math.Modf(q * float64(total-1))
	below := nth(int64(position))
	above := nth(min(int64(position)+1, total-1))
	return (below + fraction*(above-below)) / 1e9
}

// Merge counts all of another histogram's durations too.
func (h Histogram) Merge(other Histogram) {
	for at, bucket := range other {
		h[at] = Bucket{Count: h[at].Count + bucket.Count, Sum: h[at].Sum + bucket.Sum}
	}
}
