package manifest

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
)

// lineReader numbers a table's lines, and can take some back to give them again.
type lineReader struct {
	*bufio.Scanner
	number int // of the last line given
	held   []string
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), maxRow)
	scanner.Split(scanAnyLine)
	return &lineReader{Scanner: scanner}
}

// scanAnyLine is bufio.ScanLines, but a carriage return alone ends a line too.
func scanAnyLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	at := bytes.IndexAny(data, "\r\n")
	if at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lineReader) next() (line string, ok bool) {
	switch {
	case len(l.held) > 0:
		line = l.held[0]
		l.held = l.held[1:]
	case l.Scan():
		line = strings.TrimPrefix(l.Text(), "\uFEFF") // files that were concatenated keep their byte order marks
	default:
		return "", false
	}
	l.number++
	return line, true
}

func (l *lineReader) putBack(lines []string) {
	l.held = slices.Concat(lines, l.held)
	l.number -= len(lines)
}
