package manifest

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"stallwatch/internal/bundle/input"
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
	scanner.Split(input.ScanLines)
	return &lineReader{Scanner: scanner}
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
