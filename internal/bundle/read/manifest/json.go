package manifest

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"stallwatch/internal/jsonscan"
)

const (
	bufferSize = 256 << 10
	maxRow     = 32 << 20

	faultDamaged = "the row is not a JSON object, or is cut short; it counts as unreadable"
)

// jsonLayout is objects in a sequence, in an array, or as the members of one object.
// Only a row's own fields count: a Lhotse cut also holds the durations of its parts.
type jsonLayout struct {
	keyed     bool
	columns   []string
	column    string
	perSecond float64
}

func recogniseJSON(head []byte, chosen string) *jsonLayout {
	if at := jsonscan.Space(head, 0); at == len(head) || (head[at] != '{' && head[at] != '[') {
		return nil
	}
	for _, keyed := range []bool{false, true} {
		var columns []string
		rows, bad := 0, 0
		w := &rowWalker{keyed: keyed, line: 1, bad: func(int) { bad++ }}
		w.member = func(key, value []byte) {
			if rows < sampleRows && value[0] != '{' && len(columns) < 200 && !slices.Contains(columns, string(key)) {
				columns = append(columns, string(key))
			}
		}
		w.row = func(int) { rows++ }
		w.walk(head, false)
		at, perSecond := findColumn(columns, chosen)
		// One object with a duration is a configuration, unless it names audio.
		if at >= 0 && !isOtherData(columns) && ((rows > 1 && rows > bad) || anyMatches(audioKey, columns) || chosen != "") {
			return &jsonLayout{keyed, columns, columns[at], perSecond}
		}
	}
	return nil
}

func (l *jsonLayout) Read(r io.Reader) (*File, error) {
	f := &File{Column: l.column, Columns: l.columns}
	var raw []byte
	w := &rowWalker{keyed: l.keyed, line: 1}
	w.member = func(key, value []byte) {
		if len(key) == len(l.column) && bytes.EqualFold(key, []byte(l.column)) {
			raw = value
		}
	}
	w.row = func(line int) { f.add(string(jsonscan.Bare(raw)), l.perSecond, line); raw = nil }
	w.bad = func(line int) { f.unreadable(line, faultDamaged); raw = nil }

	for buffer := make([]byte, 0, bufferSize); ; {
		var err error
		for len(buffer) < cap(buffer) && err == nil {
			var n int
			n, err = r.Read(buffer[len(buffer):cap(buffer)])
			buffer = buffer[:len(buffer)+n]
		}
		used := w.walk(buffer, err != nil)
		switch raw = nil; {
		case errors.Is(err, io.EOF):
			return f, nil
		case err != nil:
			return f, err
		case used > 0:
			buffer = buffer[:copy(buffer, buffer[used:])]
		case len(buffer) < maxRow:
			buffer = append(make([]byte, 0, min(maxRow, 4*len(buffer))), buffer...)
		default:
			return f, errors.New("a row is longer than 32 MiB")
		}
	}
}

// fence ends a code block, from which a manifest may have been copied.
const fence = "```"

// rowWalker finds the rows in successive stretches of a file.
type rowWalker struct {
	keyed, entered bool
	line           int
	member         func(key, value []byte)
	row, bad       func(line int)
}

// walk returns how much of b it used. Unless b is the last, it stops before a row that may go on.
func (w *rowWalker) walk(b []byte, last bool) int {
	for at := 0; at < len(b); {
		end := at + 1
		switch c := b[at]; {
		case c <= ' ' || c == ',' || c == '[' || c == ']' || (w.keyed && c == '}'):
		case bytes.HasPrefix(b[at:], []byte("\uFEFF")):
			end = at + len("\uFEFF")
		case bytes.HasPrefix(b[at:], []byte(fence)):
			end = at + len(fence)
		case w.keyed && !w.entered:
			w.entered = true
		default:
			if end = w.object(b, at); end >= 0 {
				w.row(w.line)
				break
			}
			short, found := end == jsonscan.Short, false
			if end, found = jsonscan.Resume(b, at); !last && (short || !found) {
				return at
			}
			w.bad(w.line)
		}
		w.line, at = w.line+bytes.Count(b[at:end], []byte{'\n'}), end
	}
	return len(b)
}

func (w *rowWalker) object(b []byte, at int) int {
	if w.keyed && b[at] == '"' {
		if at = jsonscan.String(b, at); at < 0 {
			return at
		}
		if at = jsonscan.Space(b, at); at < len(b) && b[at] == ':' {
			at = jsonscan.Space(b, at+1)
		}
	}
	switch {
	case at == len(b):
		return jsonscan.Short
	case b[at] != '{':
		return jsonscan.Bad
	}
	return jsonscan.Object(b, at, w.member)
}
