package manifest

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"slices"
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

func recogniseTable(name string, head []byte, chosen string) *tableLayout {
	lines := newLines(bytes.NewReader(head))
	for range headerWithin {
		line, ok := lines.next()
		if !ok || len(line) > 10_000 {
			break
		}
		for _, separator := range []string{"\t", ";", ",", "|"} {
			l := &tableLayout{separator: separator, headerLine: lines.number}
			if l.header, ok = l.strict(line); !ok || (len(l.header) == 1 && separator != "\t") {
				continue
			}
			if l.column, l.perSecond = findColumn(l.header, chosen); l.column < 0 || isOtherData(l.header) {
				continue
			}
			// Any text can have the word on a line, so without a table's name it must have numbers under it.
			if sample, _ := l.Parse(bytes.NewReader(head)); tableName.MatchString(name) || sample.Rows() > 2*(sample.Empty+sample.Unreadable) {
				return l
			}
		}
	}
	return nil
}

// strict splits a record whose quotes are in order.
func (l *tableLayout) strict(record string) ([]string, bool) {
	if !strings.Contains(record, `"`) {
		return strings.Split(record, l.separator), true
	}
	cells := csv.NewReader(strings.NewReader(record))
	cells.Comma, cells.TrimLeadingSpace = rune(l.separator[0]), l.separator != "\t"
	all, err := cells.ReadAll()
	if err != nil || len(all) != 1 {
		return nil, false
	}
	return all[0], true
}

// cells reads the record that starts with line. A transcript's stray quote must not swallow
// the rows after it, as it would in encoding/csv, so a record spans lines only if it then fits the header.
func (l *tableLayout) cells(line string, lines *lineReader) []string {
	if cells, ok := l.strict(line); ok {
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
		if more = append(more, next); l.isRow(plain) && l.isRow(strings.Split(next, l.separator)) {
			break
		}
		if strings.Count(next, `"`)%2 == 1 {
			if cells, ok := l.strict(line + "\n" + strings.Join(more, "\n")); ok && len(cells) == len(l.header) {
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
	f := &Table{Column: strings.TrimSpace(l.header[l.column]), Columns: l.header}
	lines := newLines(r)
	for {
		line, ok := lines.next()
		if !ok {
			return f, lines.Err()
		}
		number := lines.number
		if number <= l.headerLine || strings.Trim(line, " \t\"\x1a"+l.separator) == "" || strings.HasPrefix(line, fence) {
			continue
		}
		switch cells := l.cells(line, lines); {
		case len(cells) <= l.column:
			f.Empty++
		case cells[l.column] == l.header[l.column]: // the header again, where files were joined
		case l.column > 0 && len(cells[0]) < 16 && totalCell.MatchString(cells[0]):
			f.Faults.Add(number, faultTotal)
		case l.separator == "," && len(cells) > len(l.header) && isDigits(cells[l.column]) && isDigits(cells[l.column+1]):
			f.unreadable(number, faultSplit)
		case len(l.header) == 1 && strings.Contains(cells[0], ";"): // a lone column that a spreadsheet gave empty neighbours
			f.add(strings.Trim(cells[0], ";"), l.perSecond, number)
		default:
			f.add(cells[l.column], l.perSecond, number)
		}
	}
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// lineReader numbers lines that end in any way, and takes some back.
type lineReader struct {
	*bufio.Scanner
	number int
	held   []string
}

func newLines(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), maxRow)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
			return at + 1, data[:at], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	return &lineReader{Scanner: scanner}
}

func (l *lineReader) next() (line string, ok bool) {
	switch {
	case len(l.held) > 0:
		line, l.held = l.held[0], l.held[1:]
	case l.Scan():
		line = strings.TrimPrefix(l.Text(), "\uFEFF")
	default:
		return "", false
	}
	l.number++
	return line, true
}

func (l *lineReader) putBack(lines []string) {
	l.held, l.number = slices.Concat(lines, l.held), l.number-len(lines)
}
