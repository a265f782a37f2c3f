package views

import (
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// maxTableRows keeps a page quick whatever the bundle. The JSON has every row.
const maxTableRows = 500

// table is a plain table of figures.
type table struct {
	label   string // for screen readers
	columns []column
	rows    [][]cell
	omitted int
}

type column struct {
	title    string
	isNumber bool
	// href sorts by this column, and sorted is its aria-sort, if the table is sortable.
	href, sorted string
}

type cell struct {
	text    string
	tone    string
	swatch  string // a deployment's colour class
	href    string
	full    string // the whole text, where text is short for it
	isProse bool   // it wraps, where a name is cut off
}

// newTable takes column titles. A leading "#" marks a column of numbers.
func newTable(label string, titles ...string) *table {
	t := &table{label: label}
	for _, title := range titles {
		title, isNumber := strings.CutPrefix(title, "#")
		t.columns = append(t.columns, column{title: title, isNumber: isNumber})
	}
	return t
}

func (t *table) add(cells ...cell) {
	if len(t.rows) < maxTableRows {
		t.rows = append(t.rows, cells)
	} else {
		t.omitted++
	}
}

// withoutEmptyColumns drops the columns in which nothing was measured.
func (t *table) withoutEmptyColumns() *table {
	for at := len(t.columns) - 1; at >= 0; at-- {
		if slices.ContainsFunc(t.rows, func(row []cell) bool { return row[at].text != figure.Absent }) {
			continue
		}
		t.columns = slices.Delete(t.columns, at, at+1)
		for i, row := range t.rows {
			t.rows[i] = slices.Delete(row, at, at+1)
		}
	}
	return t
}

func text[T ~string](value T) cell { return cell{text: figure.Name(value)} }
func prose(value string) cell      { return cell{text: value, isProse: true} }
func count(n int) cell             { return text(figure.Count(n)) }
func seconds(s *float64) cell      { return text(figure.Or(s, figure.Seconds)) }
