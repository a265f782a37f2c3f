package stats

import (
	"cmp"
	"slices"
	"sort"
)

// Instant is a point in time: seconds as a float, or nanoseconds as an integer.
type Instant interface{ ~int64 | ~float64 }

// Span is a stretch of time.
type Span[T Instant] struct{ Start, End T }

// Cover is a union of spans: sorted, with a gap between each and the next.
type Cover[T Instant] []Span[T]

// Union merges spans in place.
func Union[T Instant](spans []Span[T]) Cover[T] {
	// Spans are mostly recorded in order, so joining neighbours first leaves few to sort.
	spans = joinNeighbours(spans)
	slices.SortFunc(spans, func(a, b Span[T]) int { return cmp.Compare(a.Start, b.Start) })
	return joinNeighbours(spans)
}

func joinNeighbours[T Instant](spans []Span[T]) []Span[T] {
	joined := spans[:0]
	for _, span := range spans {
		last := len(joined) - 1
		if last >= 0 && joined[last].Start <= span.Start && span.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// Length is the time that is covered.
func (c Cover[T]) Length() T {
	var total T
	for _, span := range c {
		total += span.End - span.Start
	}
	return total
}

// Touches reports whether any instant from start to end is covered.
func (c Cover[T]) Touches(start, end T) bool {
	i := sort.Search(len(c), func(i int) bool { return c[i].End >= start })
	return i < len(c) && c[i].Start <= end
}
