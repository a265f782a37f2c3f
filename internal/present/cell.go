package present

import (
	"cmp"

	"stallwatch/internal/figure"
)

// Cell is one entry of a table.
type Cell struct {
	Text string
	// Value is the number that Text shows, in Unit, for CSV.
	Value *float64
	Unit  string
	Tone  Tone
	*Extras
}

// Extras are what few cells have. They stand apart to keep a table of many figures small.
type Extras struct {
	// Full is the whole text, where Text is short for it. A terminal and CSV write it, and a page shows it on hover.
	Full string
	// Remark follows the text in brackets on a page.
	Remark string
	// Strong comes before Text in a comment, in bold.
	Strong string
	// Series is the deployment or category whose colour it has on a page.
	Series string
	URL    string
	// IsProse lets it wrap on a page, where a name is cut off.
	IsProse bool
	// Tile replaces the text on a page.
	Tile *Tile
}

// Tile is a cell of the grid as a page shows it: one large figure, and small lines under it.
type Tile struct {
	Figure, Word string
	Lines        []string
	Caveats      []Item
	// Why leads to the explanation of its figure.
	Why Link
}

// Absent is the cell of what was not measured.
var Absent = Cell{Text: figure.Absent}

// IsAbsent reports whether the cell has nothing to show.
func (c Cell) IsAbsent() bool { return c.Text == figure.Absent && c.Extras == nil }

// More returns the cell's extras, which are all zero if it has none.
func (c Cell) More() Extras {
	if c.Extras == nil {
		return Extras{}
	}
	return *c.Extras
}

// With returns the cell with extras.
func (c Cell) With(extras Extras) Cell {
	c.Extras = &extras
	return c
}

// Toned returns the cell in a tone.
func (c Cell) Toned(tone Tone) Cell {
	c.Tone = tone
	return c
}

func (c Cell) fullText() string { return cmp.Or(c.More().Full, c.Text) }

// Name is a cell of text on one line. An empty one is absent.
func Name[T ~string](text T) Cell { return Cell{Text: figure.Name(text)} }

// Prose is a cell with a sentence.
func Prose(text string) Cell { return Cell{Text: text}.With(Extras{IsProse: true}) }

type number interface{ ~int | ~int64 | ~float64 }

// Number is a cell with a figure.
func Number[T number](unit figure.Unit, x T) Cell {
	value := float64(x)
	return Cell{Text: unit.Format(value), Value: &value, Unit: unit.Name}
}

// Optional is Number for a figure that may not have been measured.
func Optional[T number](unit figure.Unit, x *T) Cell {
	if x == nil {
		return Absent
	}
	return Number(unit, *x)
}

// Count is a cell with a whole number.
func Count[T ~int | ~int64](n T) Cell { return Number(figure.AsCount, n) }

// Seconds is a cell with a duration.
func Seconds(s float64) Cell { return Number(figure.InSeconds, s) }

// Share is a cell with a part of a whole, from 0 to 1.
func Share(share float64) Cell { return Number(figure.AsShare, share) }

// Remarked is the cell's text with its remark.
func (c Cell) Remarked() string {
	if remark := c.More().Remark; remark != "" {
		return c.Text + " (" + remark + ")"
	}
	return c.Text
}
