package jsonscan

import "bytes"

// Resume returns where reading goes on after a damaged row at data[at]: the next line, or,
// after a pretty-printed row, the next line that opens one and is indented no further.
func Resume(data []byte, at int) (next int, found bool) {
	first, _, found := bytes.Cut(data[at:], []byte{'\n'})
	if !found {
		return len(data), false
	}
	next, first = at+len(first)+1, bytes.TrimSpace(first)
	// A pretty-printed row opens with a brace alone, or after its key.
	if !bytes.HasSuffix(first, []byte("{")) || (len(first) > 1 && first[0] != '"') {
		return next, true
	}
	indent := at - bytes.LastIndexByte(data[:at], '\n') - 1
	for line := range bytes.Lines(data[next:]) {
		if text := Space(line, 0); text <= indent && text < len(line) && line[text] == first[0] && bytes.IndexByte(line, '{') >= 0 {
			return next, true
		}
		next += len(line)
	}
	return len(data), false
}
