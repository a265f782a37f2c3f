// Package durations holds a manifest's durations in a bounded form that still
// gives exact counts for any edges on its grid: a millisecond up to 100 s, a
// tenth of a second up to 10,000 s, and ten seconds up to a million.
package durations

import (
	"encoding/binary"
	"math"
)

// Longest is where the grid ends, in seconds.
const Longest = 1e6

// The grid has three stretches. The second and third start at 1,000 times the width of their cells.
const (
	firstTenthCell     = 100_000 // at 100 s
	firstTenSecondCell = 199_000 // at 10,000 s
)

// cellStart is the edge at which a cell begins: the float64 that its decimal form parses to.
func cellStart(cell int) float64 {
	switch {
	case cell < firstTenthCell:
		return float64(cell) / 1000
	case cell < firstTenSecondCell:
		return float64(cell-firstTenthCell+1000) / 10
	}
	return float64(cell-firstTenSecondCell+1000) * 10
}

// cellOf also returns the cell's start. Multiplying may round across an edge, so the guess is checked.
func cellOf(seconds float64) (cell int, from float64) {
	switch {
	case seconds < 100:
		cell = int(seconds*1000 + 1e-6)
	case seconds < 10_000:
		cell = firstTenthCell - 1000 + int(seconds*10+1e-6)
	default:
		cell = firstTenSecondCell - 1000 + int(seconds/10+1e-6)
	}
	from = cellStart(cell)
	if from > seconds {
		return cell - 1, cellStart(cell - 1)
	}
	return cell, from
}

// OnGrid reports whether counts up to this edge are exact.
func OnGrid(edge float64) bool {
	if math.IsNaN(edge) || edge < 0 || edge > Longest {
		return false
	}
	_, from := cellOf(edge)
	return from == edge
}

// tally is one cell's rows. It is in whole numbers, so that merging in any order gives the same result.
type tally struct {
	count, atStart int64
	excess         int64 // nanoseconds beyond the cell's start, summed
}

func (t *tally) add(beyondStart float64) {
	t.count++
	t.excess += int64(beyondStart*1e9 + 0.5)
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
	c.grow(firstTenthCell)
	for _, seconds := range all {
		if seconds >= 0 && seconds < 99 {
			cell := int(seconds * 1000)
			from := cellStart(cell)
			// A value very near an edge may have been rounded across it, and is left to Add.
			if from <= seconds && seconds-from < 0.000999 {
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
	c.Negative += other.Negative
	c.TooLong += other.TooLong
	c.Empty += other.Empty
	c.Unreadable += other.Unreadable
	c.grow(len(other.cells))
	for i, t := range other.cells {
		cell := &c.cells[i]
		cell.count += t.count
		cell.atStart += t.atStart
		cell.excess += t.excess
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
	p := Packed{Unplaced: c.Unplaced}
	last := 0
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
