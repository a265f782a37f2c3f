package manifest

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"stallwatch/internal/bundle/buffer"
	"stallwatch/internal/jsonscan"
)

const (
	bufferSize = 256 << 10
	maxRow     = 32 << 20

	faultDamaged = "the row is not a JSON object, or is cut short; it counts as unreadable"
)

// jsonLayout is a manifest whose rows are JSON objects: in a sequence, in an array, or as the members of one object.
// Only a row's own fields count, since a Lhotse cut also holds the durations of its parts.
type jsonLayout struct {
	keyed     bool // the rows are the members of one object, as SpeechBrain writes them
	columns   []string
	column    string
	perSecond float64
}

func recogniseJSON(head []byte, chosen string) *jsonLayout {
	if !jsonscan.OpensContainer(head) {
		return nil
	}
	for _, keyed := range []bool{false, true} {
		columns, rows, damaged := sampleJSON(head, keyed)
		at, perSecond := findColumn(columns, chosen)
		if at < 0 || isOtherData(columns) {
			continue
		}
		// A single object with a duration is a configuration, unless it names audio.
		hasSeveralRows := rows > 1 && rows > damaged
		if hasSeveralRows || anyMatches(audioKey, columns) || chosen != "" {
			return &jsonLayout{keyed: keyed, columns: columns, column: columns[at], perSecond: perSecond}
		}
	}
	return nil
}

// sampleJSON lists the keys of the first rows, and counts the good and the damaged rows in head.
func sampleJSON(head []byte, keyed bool) (columns []string, rows, damaged int) {
	const maxColumns = 200
	w := &rowWalker{keyed: keyed, line: 1}
	w.onRow = func(int) { rows++ }
	w.onDamage = func(int) { damaged++ }
	addColumn := func(name string) {
		if len(columns) < maxColumns && !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	w.onMember = func(key, value []byte) {
		if rows >= sampleRows || value[0] == '{' {
			return
		}
		addColumn(string(key))
		if string(key) == tracksKey && mixedDuration(value) > 0 {
			addColumn(cutDuration)
			addColumn("recording") // as each of its tracks has, which shows it to be audio
		}
	}
	w.walk(head, false)
	return columns, rows, damaged
}

func (l *jsonLayout) Parse(r io.Reader) (*Table, error) {
	table := &Table{Column: l.column, Columns: l.columns}
	var duration, tracks []byte // the raw values in the current row
	w := &rowWalker{keyed: l.keyed, line: 1}
	w.onMember = func(key, value []byte) {
		if len(key) == len(l.column) && bytes.EqualFold(key, []byte(l.column)) {
			duration = value
		} else if string(key) == tracksKey && l.column == cutDuration {
			tracks = value
		}
	}
	w.onRow = func(line int) {
		if duration == nil && tracks != nil {
			table.Add(mixedDuration(tracks))
		} else {
			table.addText(string(jsonscan.Bare(duration)), l.perSecond, line)
		}
		duration, tracks = nil, nil
	}
	w.onDamage = func(line int) {
		table.addUnreadable(line, faultDamaged)
		duration, tracks = nil, nil
	}

	data := make([]byte, 0, bufferSize)
	for {
		var err error
		data, err = buffer.Fill(data, r)
		used := w.walk(data, err != nil)
		duration, tracks = nil, nil // a row that the buffer cut in two is walked again
		switch {
		case errors.Is(err, io.EOF):
			return table, nil
		case err != nil:
			return table, err
		case used > 0:
			data = append(data[:0], data[used:]...)
		case len(data) < maxRow:
			data = buffer.Grow(data, maxRow)
		default:
			return table, errors.New("a row is longer than 32 MiB")
		}
	}
}

// fence ends a code block, from which a manifest may have been copied.
const fence = "```"

// rowWalker finds the rows in successive buffers of a file.
type rowWalker struct {
	keyed    bool
	entered  bool // it is past the opening brace of a keyed file
	line     int
	onMember func(key, value []byte)
	onRow    func(line int)
	onDamage func(line int)
}

// walk returns how much of b it used. Unless b is the file's last buffer, it stops before a row that may be incomplete.
func (w *rowWalker) walk(b []byte, last bool) int {
	for at := 0; at < len(b); {
		end := at + 1
		switch c := b[at]; {
		case c <= ' ' || c == ',' || c == '[' || c == ']' || (w.keyed && c == '}'):
		case bytes.HasPrefix(b[at:], []byte("\uFEFF")): // files that were concatenated keep their byte order marks
			end = at + len("\uFEFF")
		case bytes.HasPrefix(b[at:], []byte(fence)):
			end = at + len(fence)
		case w.keyed && !w.entered:
			w.entered = true
		default:
			end = w.object(b, at)
			if end >= 0 {
				w.onRow(w.line)
				break
			}
			next, found := jsonscan.Resume(b, at)
			if !last && (end == jsonscan.Short || !found) {
				return at
			}
			w.onDamage(w.line)
			end = next
		}
		w.line += bytes.Count(b[at:end], []byte{'\n'})
		at = end
	}
	return len(b)
}

// object scans one row, and its key if it has one.
func (w *rowWalker) object(b []byte, at int) int {
	if w.keyed && b[at] == '"' {
		keyEnd := jsonscan.String(b, at)
		if keyEnd < 0 {
			return keyEnd
		}
		at = jsonscan.Space(b, keyEnd)
		if at < len(b) && b[at] == ':' {
			at = jsonscan.Space(b, at+1)
		}
	}
	switch {
	case at == len(b):
		return jsonscan.Short
	case b[at] != '{':
		return jsonscan.Bad
	}
	return jsonscan.Object(b, at, w.onMember)
}
