package input

import (
	"bufio"
	"bytes"
)

// ScanLines is bufio.ScanLines, but a carriage return alone ends a line too.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	at := bytes.IndexAny(data, "\r\n")
	if at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}
