package manifest

import (
	"io"
	"path"
	"regexp"
	"strings"
)

// kaldiName is needed because Kaldi's other files, such as utt2num_frames, look just the same. Scripts are named after it too.
var kaldiName = regexp.MustCompile(`(?i)(^|[-_.])utt2dur([-_.]\w+)*$`)

// kaldiLayout is Kaldi's utt2dur: on each line an utterance's id and its seconds.
type kaldiLayout struct{}

func isKaldi(name string, head []byte) bool {
	isBackup := path.Base(path.Dir(name)) == ".backup" // Kaldi keeps the file as it was before bad rows were removed
	if isBackup || !kaldiName.MatchString(path.Base(name)) {
		return false
	}
	lines, pairs := 0, 0
	for line := range strings.FieldsFuncSeq(string(head), func(c rune) bool { return c == '\n' || c == '\r' }) {
		fields := strings.Fields(line)
		if len(fields) > 0 {
			lines++
		}
		if len(fields) == 2 {
			if _, isNumber := parseDuration(fields[1]); isNumber {
				pairs++
			}
		}
	}
	return pairs > 0 && 2*pairs >= lines
}

func (kaldiLayout) Parse(r io.Reader) (*Table, error) {
	const faultFields = "the line is not an id and a duration; it counts as unreadable"
	table := &Table{Column: "duration", Columns: []string{"id", "duration"}}
	lines := newLineReader(r)
	for {
		line, ok := lines.next()
		if !ok {
			return table, lines.Err()
		}
		switch fields := strings.Fields(line); len(fields) {
		case 0:
		case 1:
			table.addText("", 1, lines.number)
		case 2:
			table.addText(fields[1], 1, lines.number)
		default:
			table.addUnreadable(lines.number, faultFields)
		}
	}
}
