package durations

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sort"
)

// Sum is some rows and their length.
type Sum struct {
	Count   int
	Seconds float64
}

// Distribution answers questions about packed durations.
type Distribution struct {
	Unplaced
	starts  []float64
	atStart []int
	before  []Sum // before[i] is everything below starts[i]; the last is everything
}

// Unpack decodes what Pack wrote.
func (p Packed) Unpack() (*Distribution, error) {
	d := &Distribution{Unplaced: p.Unplaced, before: []Sum{{}}}
	stored := bytes.NewReader(p.Cells)
	var total Sum
	cell := 0
	for stored.Len() > 0 {
		var distance int64
		var t tally
		for _, field := range []*int64{&distance, &t.count, &t.atStart, &t.excess} {
			n, err := binary.ReadVarint(stored)
			if err != nil {
				return nil, errors.New("the stored durations are damaged")
			}
			*field = n
		}
		cell += int(distance)
		start := cellStart(cell)
		total.Count += int(t.count)
		total.Seconds += float64(t.count) * start
		total.Seconds += float64(t.excess) / 1e9
		d.starts = append(d.starts, start)
		d.atStart = append(d.atStart, int(t.atStart))
		d.before = append(d.before, total)
	}
	return d, nil
}

// Between sums the rows from one edge up to, but not including, another.
func (d *Distribution) Between(from, to float64) Sum {
	low := d.before[sort.SearchFloat64s(d.starts, from)]
	high := d.before[sort.SearchFloat64s(d.starts, to)]
	return Sum{high.Count - low.Count, high.Seconds - low.Seconds}
}

// At counts the rows that are exactly on an edge.
func (d *Distribution) At(edge float64) int {
	if i := sort.SearchFloat64s(d.starts, edge); i < len(d.starts) && d.starts[i] == edge {
		return d.atStart[i]
	}
	return 0
}

// Quantile is the start of the cell that has this share of the placed rows up to its end. It is 0 if there are none.
func (d *Distribution) Quantile(share float64) float64 {
	if len(d.starts) == 0 {
		return 0
	}
	want := share * float64(d.before[len(d.starts)].Count)
	cell := sort.Search(len(d.starts)-1, func(i int) bool { return float64(d.before[i+1].Count) >= want })
	return d.starts[cell]
}
