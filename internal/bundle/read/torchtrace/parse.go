package torchtrace

import (
	"bytes"
	"cmp"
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
	// Foreign counts the events on the streams of a device that is no NVIDIA or AMD GPU. ForeignCategory is that of the first.
	Foreign         int
	ForeignCategory string
}

// Parse streams a trace into a recording. With an error, the events before it are there.
func Parse(r io.Reader, into *gpu.Recording) (Damage, error) {
	p := &pipeline{into: into}
	var carried []byte
	var readErr error
	for isFirst := true; readErr == nil; isFirst = false {
		c := p.freeChunk()
		var cut int
		cut, readErr = c.fill(r, carried)
		carried = append(carried[:0], c.data[cut:]...)
		c.startParsing(cut, isFirst, readErr != nil)
		p.parsing = append(p.parsing, c)
	}
	for len(p.parsing) > 0 {
		p.recordOldest()
	}
	if errors.Is(readErr, io.EOF) {
		readErr = nil
	}
	return p.damage, cmp.Or(p.panicked, readErr)
}

// pipeline parses chunks in parallel but records them in order, so that the result does not depend on timing.
type pipeline struct {
	into     *gpu.Recording
	parsing  []*chunk // oldest first
	damage   Damage
	panicked error
}

// freeChunk returns a new chunk, or, once enough are in flight, waits for the oldest and reuses it.
func (p *pipeline) freeChunk() *chunk {
	if len(p.parsing) < inFlight {
		return &chunk{data: make([]byte, 0, chunkSize)}
	}
	return p.recordOldest()
}

func (p *pipeline) recordOldest() *chunk {
	c := p.parsing[0]
	p.parsing = p.parsing[1:]
	cause := <-c.done
	if cause != nil {
		p.panicked = fmt.Errorf("reading events: %v", cause)
	}
	c.record(p.into)
	p.damage.Skipped += c.Skipped
	p.damage.SkippedGPU += c.SkippedGPU
	if p.damage.Foreign == 0 && len(c.foreign) > 0 {
		p.damage.ForeignCategory = jsonscan.Text(c.foreign[0])
	}
	p.damage.Foreign += len(c.foreign)
	p.damage.CutShort = !c.endsEvents
	return c
}

// fill starts the chunk with the bytes carried over from the one before, and reads on.
// It returns where to cut the chunk: before its last event, which may be incomplete, or at the stream's end.
func (c *chunk) fill(r io.Reader, carried []byte) (cut int, err error) {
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

// lastEvent returns the offset of the last event in b, which is positive unless there is none after its start.
func lastEvent(b []byte) int {
	at := bytes.LastIndexByte(b, '{')
	for at > 0 && !startsEvent(b, at) {
		at = bytes.LastIndexByte(b[:at], '{')
	}
	return at
}
