package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"stallwatch/internal/bundle/buffer"
	"stallwatch/internal/figure"
)

const (
	chunkSize = 512 << 10
	// MaxLine is the usual limit on a row.
	MaxLine = 32 << 20
	// maxParsers is about what one reading goroutine can feed.
	maxParsers = 4
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Parse streams UTF-8 rows from r, parsing on several cores. Bad lines become
// faults. With an error it still returns the rows before it.
// A row may have maxLine bytes, which is at least a megabyte.
func Parse(r io.Reader, maxLine int) (Rows, error) {
	s := &splitter{from: r, maxLine: maxLine, line: 1, buffer: newBuffer(nil)}
	s.parsers.SetLimit(min(runtime.GOMAXPROCS(0), maxParsers))
	readErr := s.run()
	if err := s.parsers.Wait(); err != nil {
		return Rows{}, err
	}
	return join(s.stretches), readErr
}

// splitter cuts a stream into stretches that can be parsed independently.
type splitter struct {
	from      io.Reader
	maxLine   int
	buffer    []byte
	line      int // that of buffer[0]
	stretches []*Rows
	parsers   errgroup.Group
}

func (s *splitter) run() error {
	for {
		err := s.fill()
		if err != nil {
			s.handOff(len(s.buffer))
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if cut := lastBoundary(s.buffer); cut > 0 {
			s.handOff(cut)
			continue
		}
		// An array or a long row has no safe place to cut, so only parsing can find one.
		p := newParser(s.buffer, s.line)
		used := p.parse(false)
		s.keep(p)
		switch {
		case used > 0:
			s.discard(used)
		case len(s.buffer) < s.maxLine:
			s.buffer = buffer.Grow(s.buffer, s.maxLine)
		default:
			p.Faults.Add(s.line, fmt.Sprintf("skipped: the line is longer than the limit of %s (--max-line)", figure.Bytes(int64(s.maxLine))))
			err = s.skipLine()
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
	}
}

func (s *splitter) fill() (err error) {
	s.buffer, err = buffer.Fill(s.buffer, s.from)
	return err
}

func (s *splitter) keep(p *parser) { s.stretches = append(s.stretches, p.Rows) }

// handOff parses the buffer's first n bytes in the background, and goes on in a new buffer.
func (s *splitter) handOff(n int) {
	data := s.buffer[:n]
	p := newParser(data, s.line)
	s.keep(p)
	s.line += bytes.Count(data, newline)
	s.buffer = newBuffer(s.buffer[n:])
	s.parsers.Go(func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("reading rows: %v", cause)
			}
		}()
		p.parse(true)
		if cap(data) == chunkSize {
			chunks.Put((*[chunkSize]byte)(data[:chunkSize]))
		}
		return nil
	})
}

func (s *splitter) discard(n int) {
	s.line += bytes.Count(s.buffer[:n], newline)
	s.buffer = append(s.buffer[:0], s.buffer[n:]...)
}

func (s *splitter) skipLine() error {
	var err error
	for {
		if end := bytes.IndexByte(s.buffer, '\n'); end >= 0 {
			s.discard(end + 1)
			return err
		}
		s.buffer = s.buffer[:0]
		if err != nil {
			return err
		}
		err = s.fill()
	}
}

// newBuffer starts a buffer from the pool with the bytes that the one before left over.
func newBuffer(carried []byte) []byte {
	return append(chunks.Get().(*[chunkSize]byte)[:0], carried...)
}

// lastBoundary finds the last line that starts with "{" after one that ends
// with "}". No JSON value has that inside it. It returns 0 if there is none.
func lastBoundary(b []byte) int {
	for {
		at := bytes.LastIndex(b, []byte("\n{"))
		if at < 0 {
			return 0
		}
		b = b[:at]
		if bytes.HasSuffix(bytes.TrimRight(b, " \t\r\n"), []byte("}")) {
			return at + 1
		}
	}
}
