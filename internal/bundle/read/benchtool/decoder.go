package benchtool

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"stallwatch/internal/jsonscan"
)

const (
	bufferSize = 64 << 10
	// maxWord is how much of a key or a scalar is kept, unless a reader asks for more.
	maxWord = 256
)

// decoder walks JSON of any size in one buffer, and keeps only what it is asked for.
// Like jsonscan, it lets Python's bare NaN and Infinity pass. Once it meets damage
// it is bad, and every call does nothing until resume.
type decoder struct {
	from   io.Reader
	buffer []byte
	at     int
	before byte // the last of the previous buffer
	word   []byte
	err    error // the reader's
	line   int
	depth  int
	bad    bool
	// reads counts the values begun, which shows whether a callback took its own.
	reads int
	// oneLine is the line of a record that a "{" at the start of the next line would show to be cut short.
	oneLine int
}

func newDecoder(from io.Reader) *decoder {
	return &decoder{from: from, buffer: make([]byte, 0, bufferSize), line: 1}
}

// more reports whether there is a byte at d.at, reading if it must.
func (d *decoder) more() bool {
	for d.at == len(d.buffer) && d.err == nil {
		if d.at > 0 {
			d.before = d.buffer[d.at-1]
		}
		var n int
		n, d.err = d.from.Read(d.buffer[:cap(d.buffer)])
		d.buffer, d.at = d.buffer[:n], 0
	}
	return d.at < len(d.buffer)
}

// peek returns the next byte that is not white space, or 0 at the end or after damage.
func (d *decoder) peek() byte {
	for newline := false; !d.bad && d.more(); d.at++ {
		c := d.buffer[d.at]
		if c > ' ' {
			if d.bad = newline && c == '{' && d.oneLine > 0 && d.line == d.oneLine+1; d.bad {
				break
			}
			return c
		}
		if newline = c == '\n'; newline {
			d.line++
		}
	}
	return 0
}

func (d *decoder) take(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

// resume goes on at the next line that starts with "{" after the damaged record's first.
func (d *decoder) resume(damaged int) {
	d.bad, d.oneLine = false, 0
	if d.at > 0 {
		d.before = d.buffer[d.at-1]
	}
	for starts := d.line > damaged && d.before == '\n'; d.more(); d.at++ {
		if starts && d.buffer[d.at] == '{' {
			return
		}
		if starts = d.buffer[d.at] == '\n'; starts {
			d.line++
		}
	}
}

// object calls member with each key. A value that member does not read is skipped, as is anything but an object.
func (d *decoder) object(member func(key string)) {
	d.container('{', '}', func() {
		if d.peek() != '"' {
			d.bad = true
		}
		key := string(jsonscan.Bare(d.scalar(maxWord)))
		if d.bad = !d.take(':'); !d.bad {
			d.value(func() { member(key) })
		}
	})
}

// array is to an array what object is to an object.
func (d *decoder) array(element func()) {
	d.container('[', ']', func() { d.value(element) })
}

func (d *decoder) value(read func()) {
	before := d.reads
	if read(); d.reads == before {
		d.skip()
	}
}

func (d *decoder) container(opening, closing byte, item func()) {
	if !d.take(opening) {
		d.skip()
		return
	}
	d.reads++
	d.depth++
	for d.bad = d.depth > jsonscan.MaxDepth(); !d.bad && !d.take(closing); {
		if item(); !d.take(',') && d.peek() != closing {
			d.bad = true
		}
	}
	d.depth--
}

func (d *decoder) skip() {
	switch d.peek() {
	case '{':
		d.container('{', '}', func() {
			d.scalar(0)
			if d.bad = !d.take(':'); !d.bad {
				d.skip()
			}
		})
	case '[':
		d.container('[', ']', d.skip)
	default:
		d.scalar(0)
	}
}

// scalar returns a string or a bare word as it was written, cut to limit bytes, and nothing for
// any other value. The next call overwrites it.
func (d *decoder) scalar(limit int) []byte {
	d.reads++
	d.word = d.word[:0]
	switch d.peek() {
	case '{', '[':
		d.skip()
		return nil
	case '"':
		d.quoted(limit)
	case 0, ',', ':', '}', ']':
		d.bad = true
	default:
		d.bare(limit)
	}
	if d.bad {
		return nil
	}
	return d.word
}

// keep moves on by n bytes, which join the word while it has room.
func (d *decoder) keep(n, limit int) {
	d.word = append(d.word, d.buffer[d.at:d.at+max(0, min(n, limit-len(d.word)))]...)
	d.at += n
}

var endsWord = func() (table [256]bool) {
	for c := range table {
		table[c] = c <= ' ' || bytes.IndexByte([]byte(`,:{}[]"`), byte(c)) >= 0
	}
	return table
}()

func (d *decoder) bare(limit int) {
	for d.more() {
		rest, n := d.buffer[d.at:], 0
		for n < len(rest) && !endsWord[rest[n]] {
			n++
		}
		if d.keep(n, limit); n < len(rest) {
			return
		}
	}
}

func (d *decoder) quoted(limit int) {
	d.keep(1, limit)
	for escaped := false; d.more(); {
		rest, n := d.buffer[d.at:], 0
		for ; n < len(rest) && rest[n] != '\n' && (escaped || rest[n] != '"'); n++ {
			escaped = !escaped && rest[n] == '\\'
		}
		if d.keep(n, limit); n < len(rest) {
			if d.bad = rest[n] == '\n'; !d.bad {
				d.word, d.at = append(d.word, '"'), d.at+1
			}
			return
		}
	}
	d.bad = true
}

// number reads a finite number, which may be written as a string. Anything else is NaN.
func (d *decoder) number() float64 {
	if value, ok := jsonscan.Float(d.scalar(maxWord)); ok && !math.IsInf(value, 0) {
		return value
	}
	return math.NaN()
}

// nanoseconds reads a time since the epoch, which has more digits than a float holds. Anything else is 0.
func (d *decoder) nanoseconds() int64 {
	raw := d.scalar(maxWord)
	if exact, err := strconv.ParseInt(string(jsonscan.Bare(raw)), 10, 64); err == nil {
		return max(0, exact)
	}
	if value, ok := jsonscan.Float(raw); ok && value > 0 && value < math.MaxInt64 {
		return int64(value)
	}
	return 0
}

func (d *decoder) text() string { return string(jsonscan.Bare(d.scalar(maxWord))) }

// isSet reads a value, and reports whether it is more than null, false or an empty text. Nothing of it is kept.
func (d *decoder) isSet() bool {
	if c := d.peek(); c == '{' || c == '[' {
		d.skip()
		return true
	}
	switch string(d.scalar(len("false") + 1)) {
	case "", `""`, "null", "false", "NaN":
		return false
	}
	return true
}

// numbers reads an array of them.
func (d *decoder) numbers() (all []float64) {
	d.array(func() { all = append(all, d.number()) })
	return all
}

// figures are an object's numbers by key.
type figures map[string]float64

// maxFigures is several times as many numbers as any tool puts in one object.
const maxFigures = 1000

// read keeps the next value under key, if it is a number.
func (f figures) read(d *decoder, key string) {
	if value := d.number(); !math.IsNaN(value) && len(f) < maxFigures {
		f[key] = value
	}
}

// of gives the first of the keys that is there, or NaN.
func (f figures) of(keys ...string) float64 {
	for _, key := range keys {
		if value, ok := f[key]; ok {
			return value
		}
	}
	return math.NaN()
}

// figures reads an object's numbers.
func (d *decoder) figures() figures {
	f := figures{}
	d.object(func(key string) { f.read(d, key) })
	return f
}

// failure is the reader's error, unless that is the end.
func (d *decoder) failure() error {
	if errors.Is(d.err, io.EOF) {
		return nil
	}
	return d.err
}
