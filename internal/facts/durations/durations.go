// Package durations holds a manifest's durations in a bounded form that still
// gives exact counts for any edges on its grid: a millisecond up to 100 s, a
// tenth of a second up to 10,000 s, and ten seconds up to a million.
package durations

import (
	"encoding/binary"
	"errors"
	"math"
	"sort"
)

// Longest is where the grid ends, in seconds.
const Longest = 1e6

// The first cell of the grid's second and third stretch.
const tenths, tens = 100_000, 199_000

// start is the edge at which a cell begins: the float64 that its decimal form parses to.
func start(cell int) float64 {
	switch {
	case cell < tenths:
		return float64(cell) / 1000
	case cell < tens:
		return float64(cell-tenths+1000) / 10
	}
	return float64(cell-tens+1000) * 10
}

// cellOf also returns the cell's start. Multiplying may round across an edge, so the guess is checked.
func cellOf(seconds float64) (cell int, from float64) {
	switch {
	case seconds < 100:
		cell = int(seconds*1000 + 1e-6)
	case seconds < 10_000:
		cell = tenths - 1000 + int(seconds*10+1e-6)
	default:
		cell = tens - 1000 + int(seconds/10+1e-6)
	}
	if from = start(cell); from > seconds {
		return cell - 1, start(cell - 1)
	}
	return cell, from
}

// OnGrid reports whether counts up to this edge are exact.
func OnGrid(edge float64) bool {
	if !(edge >= 0 && edge <= Longest) {
		return false
	}
	_, from := cellOf(edge)
	return from == edge
}

// tally is in whole numbers, so that merging in any order gives the same result.
type tally struct {
	count, atStart int64
	excess         int64 // nanoseconds beyond the cell's start, summed
}

func (t *tally) add(beyondStart float64) {
	t.count, t.excess = t.count+1, t.excess+int64(beyondStart*1e9+0.5)
	if beyondStart == 0 {
		t.atStart++
	}
}

// Unplaced counts the rows that have no place on the grid.
type Unplaced struct {
	Negative   int `json:"negative"`
	TooLong    int `json:"too_long"`
	Empty      int `json:"empty"`
	Unreadable int `json:"unreadable"`
}

// Counter gathers durations. The zero value is ready to use.
type Counter struct {
	Unplaced
	cells []tally
}

// Add counts one row. NaN is an empty one.
func (c *Counter) Add(seconds float64) {
	switch {
	case seconds >= 0 && seconds < Longest:
		cell, from := cellOf(seconds)
		c.grow(cell + 1)
		c.cells[cell].add(seconds - from)
	case math.IsNaN(seconds):
		c.Empty++
	case seconds < 0:
		c.Negative++
	default:
		c.TooLong++
	}
}

// AddAll is Add for many rows, with the usual case in one loop that makes no call.
func (c *Counter) AddAll(all []float64) {
	c.grow(tenths)
	for _, seconds := range all {
		if seconds >= 0 && seconds < 99 {
			cell := int(seconds * 1000)
			if from := start(cell); from <= seconds && seconds-from < 0.000999 {
				c.cells[cell].add(seconds - from)
				continue
			}
		}
		c.Add(seconds)
	}
}

func (c *Counter) grow(size int) {
	if size > len(c.cells) {
		c.cells = append(c.cells, make([]tally, size-len(c.cells))...)
	}
}

// Merge adds another counter's rows.
func (c *Counter) Merge(other *Counter) {
	c.Unplaced = Unplaced{c.Negative + other.Negative, c.TooLong + other.TooLong, c.Empty + other.Empty, c.Unreadable + other.Unreadable}
	c.grow(len(other.cells))
	for i, t := range other.cells {
		c.cells[i] = tally{c.cells[i].count + t.count, c.cells[i].atStart + t.atStart, c.cells[i].excess + t.excess}
	}
}

// Rows counts every row.
func (c *Counter) Rows() int {
	rows := c.Negative + c.TooLong + c.Empty + c.Unreadable
	for _, t := range c.cells {
		rows += int(t.count)
	}
	return rows
}

// Packed is a counter as it is stored.
type Packed struct {
	Unplaced
	// Cells has four varints for each cell in use: its distance from the last, and its tally.
	Cells []byte `json:"cells"`
}

// Pack encodes the counter.
func (c *Counter) Pack() Packed {
	p, last := Packed{Unplaced: c.Unplaced}, 0
	for cell, t := range c.cells {
		if t.count > 0 {
			for _, n := range []int64{int64(cell - last), t.count, t.atStart, t.excess} {
				p.Cells = binary.AppendVarint(p.Cells, n)
			}
			last = cell
		}
	}
	return p
}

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
	for rest, cell := p.Cells, 0; len(rest) > 0; {
		var fields [4]int64
		for i := range fields {
			var size int
			if fields[i], size = binary.Varint(rest); size <= 0 {
				return nil, errors.New("the stored durations are damaged")
			}
			rest = rest[size:]
		}
		cell += int(fields[0])
		so := d.before[len(d.starts)]
		d.starts, d.atStart = append(d.starts, start(cell)), append(d.atStart, int(fields[2]))
		d.before = append(d.before, Sum{so.Count + int(fields[1]), so.Seconds + float64(fields[1])*start(cell) + float64(fields[3])/1e9})
	}
	return d, nil
}

// Between sums the rows from one edge up to, but not including, another.
func (d *Distribution) Between(from, to float64) Sum {
	low, high := d.before[sort.SearchFloat64s(d.starts, from)], d.before[sort.SearchFloat64s(d.starts, to)]
	return Sum{high.Count - low.Count, high.Seconds - low.Seconds}
}

// At counts the rows that are exactly on an edge.
func (d *Distribution) At(edge float64) int {
	if i := sort.SearchFloat64s(d.starts, edge); i < len(d.starts) && d.starts[i] == edge {
		return d.atStart[i]
	}
	return 0
}

// Quantile is the start of the cell that has this share of the placed rows up to its end. It is 0 of none.
func (d *Distribution) Quantile(share float64) float64 {
	if len(d.starts) == 0 {
		return 0
	}
	want := share * float64(d.before[len(d.starts)].Count)
	return d.starts[sort.Search(len(d.starts)-1, func(i int) bool { return float64(d.before[i+1].Count) >= want })]
}
