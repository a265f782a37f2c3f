package gpu

import "sort"

const (
	pageBits = 11
	pageSize = 1 << pageBits
)

// paged is a list that grows without copying. A slice of millions of events would leave several times its size as garbage.
type paged[T any] struct {
	pages [][]T
	count int
}

func (p *paged[T]) add(item T) {
	switch {
	case p.count == 0:
		p.pages = [][]T{nil} // the first grows as a slice does, since most lists stay short
	case p.count%pageSize == 0:
		p.pages = append(p.pages, make([]T, 0, pageSize))
	}
	last := &p.pages[len(p.pages)-1]
	*last = append(*last, item)
	p.count++
}

func (p *paged[T]) at(i int) *T { return &p.pages[i>>pageBits][i&(pageSize-1)] }

// all yields each item with its place.
func (p *paged[T]) all(yield func(int, *T) bool) {
	for i := range p.count {
		if !yield(i, p.at(i)) {
			return
		}
	}
}

// sortStably is quick for a list that is nearly in order, as a profiler's mostly is.
func (p *paged[T]) sortStably(less func(a, b *T) bool) {
	// Runs that are in order already are merged in pairs, until one is left.
	var ends []int
	for i := 1; i <= p.count; i++ {
		if i == p.count || less(p.at(i), p.at(i-1)) {
			ends = append(ends, i)
		}
	}
	var spare []T
	for len(ends) > 1 {
		merged := ends[:0]
		start := 0
		for i := 0; i < len(ends); i += 2 {
			end := ends[min(i+1, len(ends)-1)]
			spare = p.merge(start, ends[i], end, less, spare[:0])
			merged = append(merged, end)
			start = end
		}
		ends = merged
	}
}

// merge joins two neighbouring runs. Only the part of the first that is not in its place yet moves, by way of spare.
func (p *paged[T]) merge(start, middle, end int, less func(a, b *T) bool, spare []T) []T {
	if middle == end {
		return spare
	}
	start += sort.Search(middle-start, func(i int) bool { return less(p.at(middle), p.at(start+i)) })
	for i := start; i < middle; i++ {
		spare = append(spare, *p.at(i))
	}
	right := middle
	for left, to := 0, start; left < len(spare); to++ {
		if right < end && less(p.at(right), &spare[left]) {
			*p.at(to) = *p.at(right)
			right++
		} else {
			*p.at(to) = spare[left]
			left++
		}
	}
	return spare
}
