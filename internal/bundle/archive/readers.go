package archive

import (
	"context"
	"errors"
	"io"

	"stallwatch/internal/bundle/buffer"
)

// readHead returns the first tar block of r, or all of r if it is shorter.
func readHead(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, blockSize))
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// watchedReader stops on cancellation, counts bytes and remembers a failure.
type watchedReader struct {
	ctx      context.Context
	from     io.Reader
	progress *Progress // may be nil
	count    int64
	err      error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.from.Read(p)
	r.count += int64(n)
	if r.progress != nil {
		r.progress.done.Add(int64(n))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

const (
	aheadBlocks    = 4
	aheadBlockSize = 256 << 10
)

// aheadReader reads its source on another core, so that decompression and
// parsing overlap. io.Pipe cannot: it has no buffer.
type aheadReader struct {
	full, free chan []byte
	stop       chan struct{}
	err        error // set before full is closed
	block      []byte
	unread     []byte
}

func readAhead(from io.Reader) *aheadReader {
	r := &aheadReader{
		full: make(chan []byte, aheadBlocks),
		free: make(chan []byte, aheadBlocks),
		stop: make(chan struct{}),
	}
	for range aheadBlocks {
		r.free <- make([]byte, 0, aheadBlockSize)
	}
	go r.produce(from)
	return r
}

func (r *aheadReader) produce(from io.Reader) {
	defer close(r.full)
	defer func() {
		if recover() != nil {
			r.err = errors.New("the decompressor gave up")
		}
	}()
	for r.err == nil {
		select {
		case <-r.stop:
			r.err = io.ErrClosedPipe
		case block := <-r.free:
			block, r.err = buffer.Fill(block, from)
			r.full <- block
		}
	}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.block != nil {
			r.free <- r.block[:0]
		}
		var open bool
		r.block, open = <-r.full
		if !open {
			return 0, r.err
		}
		r.unread = r.block
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Close returns once the source is no longer in use.
func (r *aheadReader) Close() error {
	close(r.stop)
	for range r.full {
		continue
	}
	return nil
}
