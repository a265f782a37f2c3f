package input

import (
	"io"

	"stallwatch/internal/bundle/buffer"
)

// lookahead shows any amount of a stream before it is read. Unlike bufio.Reader, it
// has no fixed size, and it holds an error back until reading reaches it.
type lookahead struct {
	from    io.Reader
	pending []byte // taken from the stream, but not yet read
	err     error  // what the stream returned after pending
}

// peek returns at least size bytes, unless the stream ends or fails first.
func (l *lookahead) peek(size int) []byte {
	for len(l.pending) < size && l.err == nil {
		// The buffer grows in steps, since most files are much shorter than size.
		if len(l.pending) == 0 {
			l.pending = make([]byte, 0, min(size, magicSize))
		} else {
			l.pending = buffer.Grow(l.pending, size)
		}
		l.pending, l.err = buffer.Fill(l.pending, l.from)
	}
	return l.pending
}

func (l *lookahead) Read(into []byte) (int, error) {
	if len(l.pending) > 0 {
		n := copy(into, l.pending)
		l.pending = l.pending[n:]
		if len(l.pending) == 0 {
			l.pending = nil // so that the buffer can be freed
		}
		return n, nil
	}
	if l.err != nil {
		return 0, l.err
	}
	return l.from.Read(into)
}
