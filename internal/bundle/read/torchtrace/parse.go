package torchtrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"stallwatch/internal/bundle/buffer"
	"stallwatch/internal/gpu"
	"stallwatch/internal/jsonscan"
)

const (
	chunkSize = 512 << 10
	// maxChunk bounds the search for a place to cut. An event that is longer is skipped as damaged.
	maxChunk = 32 << 20
	// inFlight is how many chunks are parsed while the next is read.
	inFlight = 4
)

// Damage is what could not be read.
type Damage struct {
	Skipped    int // events, or members of the top level
	SkippedGPU int // those among them that are known to be device work
	CutShort   bool
}

// Parse streams a trace into a recording. With an error, the events before it are there.
func Parse(r io.Reader, into *gpu.Recording) (Damage, error) {
	var (
		queue, spare []*chunk
		damage       Damage
		closed       bool
		failure      error
	)
	// Chunks are parsed in parallel but recorded in order, so the result does not depend on timing.
	finish := func() {
		c := queue[0]
		if cause := <-c.done; cause != nil {
			failure = fmt.Errorf("reading events: %v", cause)
		}
		c.record(into)
		damage.Skipped, damage.SkippedGPU, closed = damage.Skipped+c.Skipped, damage.SkippedGPU+c.SkippedGPU, c.closed
		queue, spare = queue[1:], append(spare, c)
	}

	var carried []byte
	for first, ended := true, false; !ended; first = false {
		if len(queue) == inFlight {
			finish()
		}
		c := &chunk{}
		if len(spare) > 0 {
			c, spare = spare[0], spare[1:]
		}
		cut, err := c.fill(r, carried)
		if ended = err != nil; ended && !errors.Is(err, io.EOF) {
			failure = err
		}
		carried, queue = append(carried[:0], c.data[cut:]...), append(queue, c)
		c.start(cut, first, ended)
	}
	for len(queue) > 0 {
		finish()
	}
	damage.CutShort = !closed
	return damage, failure
}

// fill starts the chunk with the bytes carried over from the one before, and reads on.
// It returns where to cut the chunk: before its last event, which may be incomplete, or at the stream's end.
func (c *chunk) fill(r io.Reader, carried []byte) (cut int, err error) {
	if c.data == nil {
		c.data = make([]byte, 0, chunkSize)
	}
	c.data = append(c.data[:0], carried...)
	for {
		c.data, err = buffer.Fill(c.data, r)
		if err != nil {
			return len(c.data), err
		}
		cut = lastEvent(c.data)
		if cut > 0 {
			return cut, nil
		}
		if len(c.data) >= maxChunk {
			return len(c.data), nil
		}
		c.data = buffer.Grow(c.data, maxChunk)
	}
}

// startsEvent reports whether the brace at b[at] opens an object with a phase. White
// space is no guide to that: it differs between versions.
func startsEvent(b []byte, at int) (found bool) {
	jsonscan.Object(b, at, func(key, _ []byte) { found = found || string(key) == "ph" })
	return found
}

func lastEvent(b []byte) int {
	at := bytes.LastIndexByte(b, '{')
	for at > 0 && !startsEvent(b, at) {
		at = bytes.LastIndexByte(b[:at], '{')
	}
	return at
}
