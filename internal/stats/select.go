package stats

import (
	"math/bits"
	"slices"
)

// sortBelow is the size under which selecting gains nothing on sorting.
const sortBelow = 256

// placeRanks puts into values[r], for each of the ascending ranks, what sorting would put there. None may be NaN.
func placeRanks(values []float64, ranks []int) {
	quickselect(values, 0, ranks, 2*bits.Len(uint(len(values))))
}

// quickselect is placeRanks for values that start at rank offset. After so many tries it sorts, so that no input makes it quadratic.
func quickselect(values []float64, offset int, ranks []int, tries int) {
	if len(ranks) == 0 {
		return
	}
	if len(values) < sortBelow || tries == 0 {
		slices.Sort(values)
		return
	}
	a, b, c := values[len(values)/4], values[len(values)/2], values[len(values)/4*3]
	pivot := max(min(a, b), min(max(a, b), c)) // the median of the three
	// Move the values below the pivot to the front. Every value is swapped, and step compiles to
	// no branch, because a branch on the comparison would be mispredicted half of the time.
	below := 0
	for i, v := range values {
		values[i], values[below] = values[below], v
		var step int
		if v < pivot {
			step = 1
		}
		below += step
	}
	if below == 0 { // the pivot is the least value, and may be most of them
		slices.Sort(values)
		return
	}
	split, _ := slices.BinarySearch(ranks, offset+below)
	quickselect(values[:below], offset, ranks[:split], tries-1)
	quickselect(values[below:], offset+below, ranks[split:], tries-1)
}
