// Package jsonscan finds the bounds of JSON values without decoding them.
//
// It exists because the JSON libraries refuse what Python and profilers write
// (bare NaN, Infinity, inf, N/A), and cannot resume after a damaged value. Any
// bare word passes as a scalar; whoever needs its value validates it.
//
// Each scanning function takes a buffer and the offset where a value starts, and
// returns the offset after the value, or Short or Bad. Stream applies them to a
// value that does not fit in a buffer.
package jsonscan

import (
	"encoding/binary"
	"math/bits"
)

const (
	// Short means that the buffer ends inside the value.
	Short = -1
	// Bad means that the value is not JSON.
	Bad = -2
)

// The scanners test eight bytes at once, as one uint64. Multiplying a byte by ones
// repeats it in all eight places, and highs selects the top bit of each.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// inBareWord marks the bytes of numbers, true, null, NaN, N/A and the like.
var inBareWord = func() (table [256]bool) {
	for _, c := range "0123456789+-./abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		table[c] = true
	}
	return table
}()

// Space returns the offset of the first byte from i on that is not white space.
func Space(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' {
		i++
	}
	return i
}

// String scans the string whose opening quote is at b[i]. A raw newline in it
// is Bad, so that a line that is cut short cannot swallow the next.
func String(b []byte, i int) int {
	for i++; i < len(b); i++ {
		// Jump to the next quote, backslash or newline. The XOR makes such a byte zero,
		// and subtracting one from a zero byte sets its top bit.
		for ; i+8 < len(b); i += 8 {
			word := binary.LittleEndian.Uint64(b[i:])
			quote := word ^ (ones * '"')
			backslash := word ^ (ones * '\\')
			newline := word ^ (ones * '\n')
			hits := ((quote - ones) | (backslash - ones) | (newline - ones)) &^ word & highs
			if hits != 0 {
				i += bits.TrailingZeros64(hits) / 8
				break
			}
		}
		switch b[i] {
		case '"':
			return i + 1
		case '\n':
			return Bad
		case '\\':
			i++
			if i < len(b) && b[i] == '\n' {
				return Bad
			}
		}
	}
	return Short
}

// Value scans the value that starts at b[i].
func Value(b []byte, i int) int { return value(b, i, 0) }

// Object scans the object whose brace is at b[i], and calls member with each
// key, without its quotes, and raw value. Members before any damage are still passed.
func Object(b []byte, i int, member func(key, value []byte)) int { return object(b, i, 0, member) }

func value(b []byte, i, depth int) int {
	if i >= len(b) {
		return Short
	}
	switch b[i] {
	case '"':
		return String(b, i)
	case '{':
		return object(b, i, depth+1, nil)
	case '[':
		return array(b, i, depth+1)
	}
	start := i
	// Most bare words are numbers, so first jump over the bytes from "." to "9", eight at a time.
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		aboveNine := word + ones*(0x7F-'9')
		belowPoint := ^(word + ones*(0x80-'.'))
		others := (word | aboveNine | belowPoint) & highs
		if others != 0 {
			i += bits.TrailingZeros64(others) / 8
			break
		}
	}
	for i < len(b) && inBareWord[b[i]] {
		i++
	}
	switch i {
	case len(b):
		return Short
	case start:
		return Bad
	}
	return i
}

func object(b []byte, i, depth int, member func(key, value []byte)) int {
	if depth > MaxDepth() {
		return Bad
	}
	for i = Space(b, i+1); i < len(b); i = Space(b, i+1) {
		if b[i] == '}' {
			return i + 1
		}
		if b[i] != '"' {
			return Bad
		}
		keyEnd := String(b, i)
		if keyEnd < 0 {
			return keyEnd
		}
		colon := Space(b, keyEnd)
		if colon == len(b) {
			return Short
		}
		if b[colon] != ':' {
			return Bad
		}
		start := Space(b, colon+1)
		end := value(b, start, depth)
		if end < 0 {
			return end
		}
		if member != nil {
			member(b[i+1:keyEnd-1], b[start:end])
		}
		i = Space(b, end)
		if i < len(b) && b[i] != ',' {
			return closedBy(b, i, '}')
		}
	}
	return Short
}

func array(b []byte, i, depth int) int {
	if depth > MaxDepth() {
		return Bad
	}
	for i = Space(b, i+1); i < len(b); i = Space(b, i+1) {
		if b[i] == ']' {
			return i + 1
		}
		end := value(b, i, depth)
		if end < 0 {
			return end
		}
		i = Space(b, end)
		if i < len(b) && b[i] != ',' {
			return closedBy(b, i, ']')
		}
	}
	return Short
}

func closedBy(b []byte, i int, bracket byte) int {
	if b[i] == bracket {
		return i + 1
	}
	return Bad
}
