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
	slices.SortFunc(spans, func(a, b Span[T]) int { return cmp.Compare(a.Start, b.Start) })
	cover := spans[:0]
	for _, span := range spans {
		if last := len(cover) - 1; last >= 0 && span.Start <= cover[last].End {
			cover[last].End = max(cover[last].End, span.End)
		} else {
			cover = append(cover, span)
		}
	}
	return cover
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
