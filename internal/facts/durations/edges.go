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
	millis := 10.0
	for i := 0; beyond*1000/millis > float64(n) || (beyond >= 99 && millis < 100) || (beyond >= 9900 && millis < 10_000); i++ {
		millis *= []float64{2, 2.5, 2}[i%3]
	}
	ticks := []float64{0}
	for ticks[len(ticks)-1] <= beyond {
		ticks = append(ticks, float64(len(ticks))*millis/1000)
	}
	return ticks
}

// Padding is the share of the time that is padding, if each row is padded to the end of its bucket. It is NaN of no rows.
func (d *Distribution) Padding(edges []float64) float64 {
	var content, padded float64
	for i := 1; i < len(edges); i++ {
		bucket := d.Between(edges[i-1], edges[i])
		content, padded = content+bucket.Seconds, padded+float64(bucket.Count)*edges[i]
	}
	return 1 - content/padded
}

// BestEdges divides the rows between two edges into at most so many buckets, with the
// least padding that round edges allow. It returns nil if there are no such rows.
func (d *Distribution) BestEdges(from, to float64, buckets int) []float64 {
	if d.Between(from, to).Count == 0 {
		return nil
	}
	// Only an edge right after some rows is worth trying.
	edges, rowsBelow := []float64{from}, []int{0}
	for _, tick := range Ticks(d.starts[sort.SearchFloat64s(d.starts, to)-1], maxCandidates) {
		if rows := d.Between(from, min(tick, to)).Count; rows > rowsBelow[len(edges)-1] {
			edges, rowsBelow = append(edges, min(tick, to)), append(rowsBelow, rows)
		}
	}
	// padded[i] is the least padded time of the rows below edges[i], with the buckets so far.
	last := len(edges) - 1
	padded := append([]float64{0}, slices.Repeat([]float64{math.Inf(1)}, last)...)
	previous := make([][]int, min(buckets, last))
	for k := range previous {
		next := slices.Repeat([]float64{math.Inf(1)}, len(edges))
		previous[k] = make([]int, len(edges))
		for end := range edges {
			for begin := range end {
				if cost := padded[begin] + float64(rowsBelow[end]-rowsBelow[begin])*edges[end]; cost < next[end] {
					next[end], previous[k][end] = cost, begin
				}
			}
		}
		padded = next
	}
	best := []float64{edges[last]}
	for _, begins := range slices.Backward(previous) {
		last = begins[last]
		best = append(best, edges[last])
	}
	slices.Reverse(best)
	return best
}
