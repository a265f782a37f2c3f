package present

import (
	"slices"
	"strings"
)

// Table is rows of cells under columns.
type Table struct {
	// ID names it in the address of its CSV. Title names it for a screen reader, or on the line that unfolds it.
	ID, Title string
	In        Outputs
	Columns   []Column
	Rows      [][]Cell
	// Total is a last row that sums the others. Only a table with fixed widths has one.
	Total []Cell
	// Folded keeps it closed on a page until it is asked for.
	Folded bool
	// RowLimit shortens it in a comment.
	RowLimit Limit
}

// Column heads the cells of one kind.
type Column struct {
	Title    string
	IsNumber bool
	In       Outputs
	// Width fixes its characters in a terminal, for a table that scripts cut by position.
	Width int
	// Subtitle and Series are a Cell's Full and Series, for a column that stands for a deployment.
	Subtitle, Series string
	// SortURL sorts a page by this column. Sorted is "ascending" or "descending" if the page is sorted by it.
	SortURL, Sorted string
}

// NewTable takes the columns' titles. A leading "#" marks a column of numbers.
func NewTable(id, title string, columns ...string) *Table {
	t := &Table{ID: id, Title: title}
	t.AddColumns(0, columns...)
	return t
}

// AddColumns appends columns that appear only in some outputs. Titles are as for NewTable.
func (t *Table) AddColumns(in Outputs, titles ...string) {
	for _, title := range titles {
		title, isNumber := strings.CutPrefix(title, "#")
		t.Columns = append(t.Columns, Column{Title: title, IsNumber: isNumber, In: in})
	}
}

// Add appends a row. Cells that are missing at its end are absent.
func (t *Table) Add(cells ...Cell) {
	for len(cells) < len(t.Columns) {
		cells = append(cells, Absent)
	}
	t.Rows = append(t.Rows, cells)
}

// Tables is a section's list of tables.
func Tables(tables ...*Table) []*Table { return tables }

func (t *Table) in(output Outputs) *Table {
	return t.withColumns(func(at int) bool { return t.Columns[at].In.Has(output) })
}

// WithoutEmptyColumns drops the columns in which nothing was measured.
// A terminal and CSV keep them, so that a script finds each column in the same place every time.
func (t *Table) WithoutEmptyColumns() *Table {
	return t.withColumns(func(at int) bool {
		return slices.ContainsFunc(t.Rows, func(row []Cell) bool { return !row[at].IsAbsent() })
	})
}

func (t *Table) withColumns(keep func(at int) bool) *Table {
	var kept []int
	for at := range t.Columns {
		if keep(at) {
			kept = append(kept, at)
		}
	}
	if len(kept) == len(t.Columns) {
		return t
	}
	narrow := *t
	narrow.Columns = pick(t.Columns, kept)
	narrow.Rows = make([][]Cell, len(t.Rows))
	for i, row := range t.Rows {
		narrow.Rows[i] = pick(row, kept)
	}
	return &narrow
}

func pick[T any](items []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, at := range indices {
		picked[i] = items[at]
	}
	return picked
}
