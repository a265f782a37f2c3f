package jsonscan

import "bytes"

// Resume returns where reading goes on after a damaged row at data[at]: the next line, or,
// after a pretty-printed row, the next line that opens one and is indented no further.
func Resume(data []byte, at int) (next int, found bool) {
	first, _, found := bytes.Cut(data[at:], []byte{'\n'})
	if !found {
		return len(data), false
	}
	next = at + len(first) + 1
	first = bytes.TrimSpace(first)
	// A pretty-printed row opens with a brace alone, or after its key.
	isPretty := bytes.HasSuffix(first, []byte("{")) && (len(first) == 1 || first[0] == '"')
	if !isPretty {
		return next, true
	}
	indent := at - bytes.LastIndexByte(data[:at], '\n') - 1
	for line := range bytes.Lines(data[next:]) {
		start := Space(line, 0)
		opensRow := start < len(line) && line[start] == first[0] && bytes.IndexByte(line, '{') >= 0
		if opensRow && start <= indent {
			return next, true
		}
		next += len(line)
	}
	return len(data), false
}
