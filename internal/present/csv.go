package present

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
)

// CSV writes every row of a table. Figures have all their digits, with the unit
// in the column's title, and what was not measured is empty.
func (t *Table) CSV(w io.Writer) error {
	header := make([]string, len(t.Columns))
	for at := range t.Columns {
		header[at] = csvText(t.csvTitle(at))
	}
	lines := [][]string{header}
	for _, row := range t.Rows {
		line := make([]string, len(row))
		for at, cell := range row {
			line[at] = csvCell(cell)
		}
		lines = append(lines, line)
	}
	writer := csv.NewWriter(w)
	writer.UseCRLF = true
	return writer.WriteAll(lines)
}

func (t *Table) csvTitle(at int) string {
	for _, row := range t.Rows {
		if unit := row[at].Unit; unit != "" {
			return t.Columns[at].Title + " (" + unit + ")"
		}
	}
	return t.Columns[at].Title
}

func csvCell(cell Cell) string {
	switch {
	case cell.Value != nil:
		return strconv.FormatFloat(*cell.Value, 'f', -1, 64)
	case cell.IsAbsent():
		return ""
	}
	return csvText(cell.fullText())
}

// csvText keeps a spreadsheet from running a name as a formula, and a terminal from obeying one.
func csvText(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	return figure.PrintableLines(text)
}
