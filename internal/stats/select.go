package stats

import (
	"math/bits"
	"slices"
)

// sortBelow is the size under which selecting gains nothing on sorting.
const sortBelow = 256

// placeRanks puts into values[r], for each of the ascending ranks, what sorting would put there. None may be NaN.
func placeRanks(values []float64, ranks []int) {
	place(values, 0, ranks, 2*bits.Len(uint(len(values))))
}

// place is a quickselect on the values from offset on. Once its tries are used up, it sorts.
func place(values []float64, offset int, ranks []int, tries int) {
	if len(ranks) == 0 {
		return
	}
	if len(values) < sortBelow || tries == 0 {
		slices.Sort(values)
		return
	}
	a, b, c := values[len(values)/4], values[len(values)/2], values[len(values)/4*3]
	pivot := max(min(a, b), min(max(a, b), c))
	// No branch depends on a value, since half of them would be mispredicted.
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
	place(values[:below], offset, ranks[:split], tries-1)
	place(values[below:], offset+below, ranks[split:], tries-1)
}
