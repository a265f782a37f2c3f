package durations

import (
	"math"
	"sort"
)

// Padded is the expected length of an epoch's batches, in seconds, for a loader that shuffles one bucket's rows into
// batches of a size, and pads each to its longest row. The bucket also has onEnd rows that lie exactly on its end.
func (d *Distribution) Padded(from, to float64, onEnd, size int) float64 {
	rows := d.Between(from, to).Count + onEnd
	rest := rows % size
	padded := 0.0
	if rows > rest {
		padded += float64(rows-rest) * d.longestOf(size, from, to, onEnd)
	}
	if rest > 0 {
		padded += float64(rest) * d.longestOf(rest, from, to, onEnd)
	}
	return padded
}

// longestOf is the expected longest of so many rows drawn from a bucket. It walks down from the longest
// cell, and stops once a draw is all but sure to have met one of the cells that it passed.
func (d *Distribution) longestOf(drawn int, from, to float64, onEnd int) float64 {
	const negligible = 1e-12
	first := sort.SearchFloat64s(d.starts, from)
	end := sort.SearchFloat64s(d.starts, to)
	rows := d.before[end].Count - d.before[first].Count + onEnd
	everyDraw := logOrderedDraws(rows, drawn)
	// allBelow is the chance that a draw has only rows from below a cell.
	allBelow := func(cell int) float64 {
		return math.Exp(logOrderedDraws(d.before[cell].Count-d.before[first].Count, drawn) - everyDraw)
	}
	chance := allBelow(end)
	longest := (1 - chance) * to
	for cell := end - 1; cell >= first && chance > negligible; cell-- {
		mean := (d.before[cell+1].Seconds - d.before[cell].Seconds) / float64(d.before[cell+1].Count-d.before[cell].Count)
		below := allBelow(cell)
		longest += (chance - below) * mean
		chance = below
	}
	return longest
}

// logOrderedDraws is the logarithm of the number of ways to draw so many of some rows, one after another.
func logOrderedDraws(rows, drawn int) float64 {
	if rows < drawn {
		return math.Inf(-1)
	}
	all, _ := math.Lgamma(float64(rows + 1))
	left, _ := math.Lgamma(float64(rows - drawn + 1))
	return all - left
}
