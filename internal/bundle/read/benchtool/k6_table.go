package benchtool

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
)

// k6Table is the layout of the file of k6's --out csv, which a spreadsheet may have saved again.
type k6Table struct {
	separator rune
	header    []string
	// row is kept, since the CSV reader would otherwise make a buffer for each line.
	row *bufio.Reader
}

// ReadK6Table is the input.Reader of such files.
func ReadK6Table(_ context.Context, file *input.File, into *parsed.Part) error {
	table := recogniseK6Table(file.Text())
	if table == nil {
		return input.ErrNotMine
	}
	builder := &fileBuilder{format: &k6Points}
	err := table.read(file, builder)
	builder.onlyRun().IsSecondChoice = true
	keep(builder.finish(), file.Path, into)
	return err
}

func recogniseK6Table(text []byte) *k6Table {
	const maxHeader = 2 << 10
	_, line, _ := input.ScanLines(text[:min(len(text), maxHeader)], true)
	line = bytes.ToLower(line)
	if !bytes.Contains(line, []byte("metric_value")) {
		return nil
	}
	for _, separator := range ",;\t" {
		t := &k6Table{separator: separator, row: bufio.NewReader(nil)}
		t.header = t.cells(line)
		// Other programs have the first three too.
		wanted := []string{"metric_name", "timestamp", "metric_value", "status", "proto"}
		if !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(t.header, name) }) {
			return t
		}
	}
	return nil
}

// cells splits one line, so that an open quote cannot swallow the rest of the file. It gives nil for a damaged one.
func (t *k6Table) cells(line []byte) []string {
	t.row.Reset(bytes.NewReader(line))
	reader := csv.NewReader(t.row)
	reader.Comma = t.separator
	reader.TrimLeadingSpace = t.separator != '\t'
	cells, err := reader.Read()
	if err != nil {
		return nil
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func (t *k6Table) read(r io.Reader, into *fileBuilder) error {
	const maxLine = 1 << 20
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(input.ScanLines)
	for lines.Scan() {
		into.line++
		line := lines.Bytes()
		if !bytes.Contains(line, []byte(k6Duration)) && !bytes.Contains(line, []byte(k6ActiveUsers)) {
			continue
		}
		if cells := t.cells(line); len(cells) == len(t.header) {
			into.addK6Point(t.point(cells))
		} else {
			into.addFault("skipped: the row is damaged or cut short")
		}
	}
	return lines.Err()
}

func (t *k6Table) point(cells []string) k6Point {
	cell := func(name string) string {
		if at := slices.Index(t.header, name); at >= 0 {
			return cells[at]
		}
		return ""
	}
	value := cell("metric_value")
	if t.separator == ';' {
		value = strings.Replace(value, ",", ".", 1) // semicolons go with decimal commas
	}
	return k6Point{
		metric: cell("metric_name"), value: parseNumber(value), end: preciseTime(cell("timestamp")),
		expected: cell("expected_response"), status: cell("status"), scenario: cell("scenario"),
	}
}

// preciseTime is a timestamp in seconds since the epoch. It is NaN for whole seconds, which are
// k6's default: requests would seem to come in bursts.
func preciseTime(text string) float64 {
	for _, perSecond := range []float64{1e3, 1e6, 1e9} {
		if seconds := epoch(parseNumber(text) / perSecond); seconds > 0 {
			return seconds
		}
	}
	if hasFraction.MatchString(text) {
		return parseDate(text)
	}
	return math.NaN()
}

var hasFraction = regexp.MustCompile(`:\d\d\.\d`)
