package durations

import (
	"math"
	"slices"
	"sort"
)

// maxCandidates bounds the edges that are tried. The search is quadratic in them.
const maxCandidates = 700

// Ticks returns round edges on the grid from 0 to beyond a duration, at most about n of them.
func Ticks(beyond float64, n int) []float64 {
	// The step must be no finer than the grid is at the last tick.
	finest := 10.0
	switch {
	case beyond >= 9900:
		finest = 10_000
	case beyond >= 99:
		finest = 100
	}
	// The step, in milliseconds, goes 10, 20, 50, 100 and so on.
	factors := []float64{2, 2.5, 2}
	millis := 10.0
	for i := 0; millis < finest || beyond*1000/millis > float64(n); i++ {
		millis *= factors[i%len(factors)]
	}
	ticks := []float64{0}
	for ticks[len(ticks)-1] <= beyond {
		ticks = append(ticks, float64(len(ticks))*millis/1000)
	}
	return ticks
}

// Padding is the share of the time that is padding, if each row is padded to the end of its bucket. It is NaN if there are no rows.
func (d *Distribution) Padding(edges []float64) float64 {
	var content, padded float64
	for i := 1; i < len(edges); i++ {
		bucket := d.Between(edges[i-1], edges[i])
		content += bucket.Seconds
		padded += float64(bucket.Count) * edges[i]
	}
	return 1 - content/padded
}

// BestEdges divides the rows between two edges into at most so many buckets, at the least cost that round edges allow.
// rowCost is that of one row in a bucket with an upper edge. It returns nil if there are no such rows.
func (d *Distribution) BestEdges(from, to float64, buckets int, rowCost func(edge float64) float64) []float64 {
	if d.Between(from, to).Count == 0 {
		return nil
	}
	edges, rowsBelow := d.candidateEdges(from, to)
	costs := make([]float64, len(edges))
	for i, edge := range edges[1:] {
		costs[i+1] = rowCost(edge)
	}
	// Each round adds a bucket. least[i] is the least cost of the rows below edges[i] with the
	// buckets so far, and previous[k][i] is where bucket k then begins if it ends at edges[i].
	last := len(edges) - 1
	least := append([]float64{0}, slices.Repeat([]float64{math.Inf(1)}, last)...)
	previous := make([][]int, min(buckets, last))
	for k := range previous {
		next := slices.Repeat([]float64{math.Inf(1)}, len(edges))
		previous[k] = make([]int, len(edges))
		for end := range edges {
			for begin := range end {
				cost := least[begin] + float64(rowsBelow[end]-rowsBelow[begin])*costs[end]
				if cost < next[end] {
					next[end] = cost
					previous[k][end] = begin
				}
			}
		}
		least = next
	}
	best := []float64{edges[last]}
	for _, begins := range slices.Backward(previous) {
		last = begins[last]
		best = append(best, edges[last])
	}
	slices.Reverse(best)
	return best
}

// candidateEdges lists from, and each round edge that comes right after some rows: no other is worth trying.
func (d *Distribution) candidateEdges(from, to float64) (edges []float64, rowsBelow []int) {
	edges = []float64{from}
	rowsBelow = []int{0}
	longest := d.starts[sort.SearchFloat64s(d.starts, to)-1]
	for _, tick := range Ticks(longest, maxCandidates) {
		edge := min(tick, to)
		rows := d.Between(from, edge).Count
		if rows > rowsBelow[len(rowsBelow)-1] {
			edges = append(edges, edge)
			rowsBelow = append(rowsBelow, rows)
		}
	}
	return edges, rowsBelow
}
