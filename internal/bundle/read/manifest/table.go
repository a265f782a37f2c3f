package manifest

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strings"
)

const (
	// headerWithin is how many lines of title may come before the header.
	headerWithin = 30
	// maxCellLines is how many lines a quoted cell may span.
	maxCellLines = 200

	faultSplit = "the row has more cells than the header, and its duration may have been split at a decimal comma; it counts as unreadable"
	faultTotal = "skipped: the row is a total"
)

var (
	tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.\w+)?$`)
	totalCell = regexp.MustCompile(`(?i)^\s*((grand |sub)?total|sum):?\s*$`)
)

// tableLayout is CSV or TSV, as programs and spreadsheets save them.
type tableLayout struct {
	separator  string
	headerLine int
	header     []string
	column     int
	perSecond  float64
}

// firstLineCells guesses at a table's header, for the message that it has no durations.
func firstLineCells(head []byte) []string {
	const maxShown = 1000
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	isSeparator := func(r rune) bool { return strings.ContainsRune(",;\t\r\"", r) }
	return strings.FieldsFunc(string(line[:min(len(line), maxShown)]), isSeparator)
}

// recogniseTable looks for a header with a column of durations, among the first lines and under each separator.
func recogniseTable(name string, head []byte, chosen string) *tableLayout {
	const maxHeaderLength = 10_000
	lines := newLineReader(bytes.NewReader(head))
	for range headerWithin {
		line, ok := lines.next()
		if !ok || len(line) > maxHeaderLength {
			break
		}
		for _, separator := range []string{"\t", ";", ",", "|"} {
			l := &tableLayout{separator: separator, headerLine: lines.number}
			if !l.takeHeader(line, chosen) {
				continue
			}
			// Any text can have the word on a line, so without a table's name it must have numbers under it.
			if tableName.MatchString(name) || l.hasMostlyNumbers(head) {
				return l
			}
		}
	}
	return nil
}

// takeHeader finds the durations in a header, and reports whether the line is one.
func (l *tableLayout) takeHeader(line, chosen string) bool {
	header, ok := l.splitStrictly(line)
	// A lone column fits any separator. It is read as TSV, which leaves its decimal commas whole.
	if !ok || (len(header) == 1 && l.separator != "\t") {
		return false
	}
	l.header = header
	l.column, l.perSecond = findColumn(header, chosen)
	return l.column >= 0 && !isOtherData(header)
}

func (l *tableLayout) hasMostlyNumbers(head []byte) bool {
	sample, _ := l.Parse(bytes.NewReader(head)) // the rows before an error will do
	return sample.Rows() > 2*(sample.Empty+sample.Unreadable)
}

// splitStrictly splits a record whose quotes are in order.
func (l *tableLayout) splitStrictly(record string) ([]string, bool) {
	if !strings.Contains(record, `"`) {
		return strings.Split(record, l.separator), true
	}
	cells := csv.NewReader(strings.NewReader(record))
	cells.Comma = rune(l.separator[0])
	cells.TrimLeadingSpace = l.separator != "\t"
	all, err := cells.ReadAll()
	if err != nil || len(all) != 1 {
		return nil, false
	}
	return all[0], true
}

// cells reads the record that starts with line. A transcript's stray quote must not swallow
// the rows after it, as it would in encoding/csv, so a record spans lines only if it then fits the header.
func (l *tableLayout) cells(line string, lines *lineReader) []string {
	if cells, ok := l.splitStrictly(line); ok {
		return cells
	}
	plain := strings.Split(line, l.separator)
	if strings.Count(line, `"`)%2 == 0 {
		return plain
	}
	var more []string
	for len(more) < maxCellLines {
		next, ok := lines.next()
		if !ok {
			break
		}
		more = append(more, next)
		if l.isRow(plain) && l.isRow(strings.Split(next, l.separator)) {
			break // both lines stand on their own, so the quote was a stray one
		}
		if strings.Count(next, `"`)%2 == 1 {
			cells, ok := l.splitStrictly(line + "\n" + strings.Join(more, "\n"))
			if ok && len(cells) == len(l.header) {
				return cells
			}
			break
		}
	}
	lines.putBack(more)
	return plain
}

func (l *tableLayout) isRow(cells []string) bool {
	if len(cells) < len(l.header) {
		return false
	}
	value, ok := parseDuration(cells[l.column])
	return ok && !math.IsNaN(value)
}

func (l *tableLayout) Parse(r io.Reader) (*Table, error) {
	table := &Table{Column: strings.TrimSpace(l.header[l.column]), Columns: l.header}
	lines := newLineReader(r)
	for {
		line, ok := lines.next()
		if !ok {
			return table, lines.Err()
		}
		number := lines.number
		if number <= l.headerLine || l.isBlank(line) || strings.HasPrefix(line, fence) {
			continue
		}
		cells := l.cells(line, lines)
		switch {
		case len(cells) <= l.column:
			table.Empty++
		case cells[l.column] == l.header[l.column]: // the header again, where files were joined
		case l.column > 0 && len(cells[0]) < 16 && totalCell.MatchString(cells[0]):
			table.Faults.Add(number, faultTotal)
		case l.separator == "," && len(cells) > len(l.header) && isDigits(cells[l.column]) && isDigits(cells[l.column+1]):
			table.addUnreadable(number, faultSplit)
		case len(l.header) == 1 && strings.Contains(cells[0], ";"): // a lone column that a spreadsheet gave empty neighbours
			table.addText(strings.Trim(cells[0], ";"), l.perSecond, number)
		default:
			table.addText(cells[l.column], l.perSecond, number)
		}
	}
}

// isBlank also passes a spreadsheet's row of empty cells, and the Ctrl-Z with which DOS ended a file.
func (l *tableLayout) isBlank(line string) bool {
	return strings.Trim(line, " \t\"\x1a"+l.separator) == ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
