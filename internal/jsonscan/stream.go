package jsonscan

import (
	"bytes"
	"errors"
	"io"
)

const streamBufferSize = 64 << 10

// Stream walks JSON that is too large to hold, such as one object of several gigabytes.
// It feeds the package's scanners one buffer at a time, and keeps only what it is asked for.
//
// Once it meets damage, every method does nothing until Resume is called.
type Stream struct {
	from    io.Reader
	readErr error
	buffer  []byte
	at      int  // the offset in buffer of the next byte to scan
	before  byte // the last byte of the previous buffer

	scalar  []byte // what Scalar returns
	line    int
	depth   int
	damaged bool
	// valuesBegun lets the stream see whether a callback read its value or left it.
	valuesBegun int
	// recordLine is the line of the JSON Lines record that is being read, or 0.
	recordLine int
}

// NewStream returns a stream that reads from r.
func NewStream(r io.Reader) *Stream {
	return &Stream{from: r, buffer: make([]byte, 0, streamBufferSize), line: 1}
}

// StreamOf returns a stream over text that is already in memory.
func StreamOf(text []byte) *Stream {
	return &Stream{buffer: text, readErr: io.EOF, line: 1}
}

// Line is the number of the line that the stream has reached, from 1.
func (s *Stream) Line() int { return s.line }

// Damaged reports whether the stream has stopped at something that is not JSON.
func (s *Stream) Damaged() bool { return s.damaged }

// Err is the underlying reader's error. The end of the input is none.
func (s *Stream) Err() error {
	if errors.Is(s.readErr, io.EOF) {
		return nil
	}
	return s.readErr
}

// hasByte reports whether there is a byte at s.at, and reads the next buffer if it must.
func (s *Stream) hasByte() bool { return s.at < len(s.buffer) || s.nextBuffer() }

func (s *Stream) nextBuffer() bool {
	for s.at == len(s.buffer) && s.readErr == nil {
		s.before = s.previousByte()
		var n int
		n, s.readErr = s.from.Read(s.buffer[:cap(s.buffer)])
		s.buffer = s.buffer[:n]
		s.at = 0
	}
	return s.at < len(s.buffer)
}

func (s *Stream) previousByte() byte {
	if s.at > 0 {
		return s.buffer[s.at-1]
	}
	return s.before
}

// Peek returns the next byte that is not white space, or 0 at the end or after damage.
func (s *Stream) Peek() byte {
	startsLine := false
	for !s.damaged && s.hasByte() {
		c := s.buffer[s.at]
		if c > ' ' {
			if startsLine && c == '{' && s.recordLine > 0 && s.line == s.recordLine+1 {
				s.damaged = true // the next record has begun, so this one was cut short
				return 0
			}
			return c
		}
		startsLine = c == '\n'
		if startsLine {
			s.line++
		}
		s.at++
	}
	return 0
}

// Take moves past c if it comes next, and reports whether it did.
func (s *Stream) Take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.at++
	return true
}

// Record calls read for a value that must be an object; anything else is damage. Set oneLine
// for JSON Lines, so that a line that was cut short does not swallow the record after it.
func (s *Stream) Record(oneLine bool, read func()) {
	if s.Peek() != '{' {
		s.damaged = true
	}
	if oneLine {
		s.recordLine = s.line
	}
	read()
	s.recordLine = 0
}

// Resume goes on after damage, at the next line that starts with "{" and comes after damagedLine.
func (s *Stream) Resume(damagedLine int) {
	s.damaged = false
	startsLine := s.line > damagedLine && s.previousByte() == '\n'
	for s.hasByte() {
		c := s.buffer[s.at]
		if startsLine && c == '{' {
			return
		}
		startsLine = c == '\n'
		if startsLine {
			s.line++
		}
		s.at++
	}
}

// maxKey is how many bytes of a key are kept.
const maxKey = 256

// Object calls member with each key of the next value. If member does not read
// the key's value, that is skipped. A next value that is no object is skipped whole.
func (s *Stream) Object(member func(key string)) {
	s.container('{', '}', func() {
		key := string(Bare(s.key(maxKey)))
		if !s.damaged {
			s.readOrSkip(func() { member(key) })
		}
	})
}

// Array calls element for each element of the next value, and skips as Object does.
func (s *Stream) Array(element func()) {
	s.container('[', ']', func() { s.readOrSkip(element) })
}

// Skip moves past the next value.
func (s *Stream) Skip() {
	switch s.Peek() {
	case '{':
		s.container('{', '}', func() {
			s.key(0)
			s.Skip()
		})
	case '[':
		s.container('[', ']', s.Skip)
	default:
		s.Scalar(0)
	}
}

// key reads a key and the colon after it.
func (s *Stream) key(limit int) []byte {
	if s.Peek() != '"' {
		s.damaged = true
	}
	key := s.Scalar(limit)
	if !s.Take(':') {
		s.damaged = true
	}
	return key
}

func (s *Stream) readOrSkip(read func()) {
	before := s.valuesBegun
	read()
	if s.valuesBegun == before {
		s.Skip()
	}
}

func (s *Stream) container(opening, closing byte, item func()) {
	if !s.Take(opening) {
		s.Skip()
		return
	}
	s.valuesBegun++
	s.depth++
	if s.depth > MaxDepth() {
		s.damaged = true
	}
	for !s.damaged && !s.Take(closing) {
		item()
		if !s.Take(',') && s.Peek() != closing {
			s.damaged = true
		}
	}
	s.depth--
}

// Scalar returns the next string or bare word as it was written, cut to limit bytes.
// It skips an object or an array, and returns nil. The result is valid until the stream's next call.
func (s *Stream) Scalar(limit int) []byte {
	s.valuesBegun++
	s.scalar = s.scalar[:0]
	switch c := s.Peek(); {
	case c == '{' || c == '[':
		s.Skip()
		return nil
	case c == '"':
		s.readString(limit)
	case inBareWord[c]:
		s.readBareWord(limit)
	default:
		s.damaged = true
	}
	if s.damaged {
		return nil
	}
	return s.scalar
}

// keepUntil moves on to an offset in the buffer. The bytes passed join s.scalar, up to its limit.
func (s *Stream) keepUntil(end, limit int) {
	room := max(0, limit-len(s.scalar))
	s.scalar = append(s.scalar, s.buffer[s.at:min(end, s.at+room)]...)
	s.at = end
}

func (s *Stream) readBareWord(limit int) {
	for s.hasByte() && inBareWord[s.buffer[s.at]] {
		end := Value(s.buffer, s.at)
		if end == Short {
			end = len(s.buffer)
		}
		s.keepUntil(end, limit)
	}
}

func (s *Stream) readString(limit int) {
	s.keepUntil(s.at+1, limit)
	for s.hasByte() {
		// String does not look at the opening quote, so it can go on from the middle of a string.
		end := String(s.buffer, s.at-1)
		if end >= 0 {
			s.keepUntil(end-1, limit)
			s.scalar = append(s.scalar, '"') // even a string that was cut stays closed
			s.at = end
			return
		}
		if end == Bad {
			s.at += bytes.IndexByte(s.buffer[s.at:], '\n')
			break
		}
		rest := s.buffer[s.at:]
		backslashes := len(rest) - len(bytes.TrimRight(rest, `\`))
		s.keepUntil(len(s.buffer), limit)
		// If the buffer ended inside an escape, the next byte belongs to that, even if it is a quote.
		if backslashes%2 == 1 && s.hasByte() && s.buffer[s.at] != '\n' {
			s.keepUntil(s.at+1, limit)
		}
	}
	s.damaged = true
}
