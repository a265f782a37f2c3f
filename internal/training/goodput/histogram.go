package goodput

import (
	"maps"
	"math"
	"math/bits"
	"slices"
)

// histogram counts durations in buckets 1/128 of their value wide. Unlike the
// sketches of the libraries it can take a value out again, as a late record needs.
type histogram map[uint16]tally

type tally struct{ Count, Sum int64 }

const mantissaBits = 7

func bucketOf(ns int64) uint16 {
	shift := max(0, bits.Len64(uint64(ns))-mantissaBits-1)
	return uint16(shift<<mantissaBits + int(ns>>shift))
}

func (h histogram) add(ns, count int64) {
	bucket := bucketOf(ns)
	t := tally{h[bucket].Count + count, h[bucket].Sum + count*ns}
	if h[bucket] = t; t.Count == 0 {
		delete(h, bucket)
	}
}

// quantile is in seconds, within 0.8%, and interpolates as stats.Quantile does.
func (h histogram) quantile(q float64) float64 {
	var total int64
	for _, t := range h {
		total += t.Count
	}
	buckets := slices.Sorted(maps.Keys(h))
	at := func(rank int64) float64 {
		for _, bucket := range buckets {
			if rank -= h[bucket].Count; rank < 0 {
				return float64(h[bucket].Sum) / float64(h[bucket].Count)
			}
		}
		return 0
	}
	rank, share := math.Modf(q * float64(total-1))
	below, above := at(int64(rank)), at(min(int64(rank)+1, total-1))
	return (below + share*(above-below)) / 1e9
}
