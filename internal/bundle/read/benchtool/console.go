package benchtool

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/stageline"
)

const (
	// maxConsoleLine is how much of an unfinished line is kept. A run's arguments take a few kilobytes.
	maxConsoleLine = 32 << 10
	// maxBlockLines is how far a block may reach, with another process's lines among its own.
	maxBlockLines = 1000

	faultNoCount      = "skipped: the block of results that starts here does not say how many requests succeeded"
	faultInterleaved  = "skipped: the block of results that starts here is mixed with another; give each client a log of its own"
	faultPrintedTwice = "skipped: the block of results that starts here is a copy of an earlier one"
)

var (
	// blockTitle is a cheap test before the pattern. It has no space, since a page that was copied may have other ones.
	blockTitle   = []byte("Serving")
	blockOpening = regexp.MustCompile(`==\s*Serving Benchmark Result\s*==`)
	// The titles of a block's sections have shorter rules.
	blockClosing = bytes.Repeat([]byte("="), 40)
	// A last line with no end may have been cut anywhere, unless it has both its decimals.
	wholeLastLine = regexp.MustCompile(`(?:\.\d\d|=)\s*$`)
)

// WithConsole adds to a reader of logs. While that one streams a file, the results that
// vLLM's and SGLang's benchmarks printed into it are read too, since one log may have both.
func WithConsole(readLog input.Reader) input.Reader {
	return func(ctx context.Context, file *input.File, into *parsed.Part) error {
		c := &console{line: 1, seen: map[string]bool{}}
		file.Tee(c)
		err := readLog(ctx, file, into)
		file.Tee(nil)
		if errors.Is(err, input.ErrNotMine) {
			return err
		}
		results := c.finish()
		if len(results.Runs) == 0 {
			into.AddFaults(results.Faults)
			return err
		}
		keep(results, file.Path, into)
		return err
	}
}

// console finds the blocks of results in the text that is written to it.
type console struct {
	file    fileBuilder
	partial []byte // the start of a line that the last write left unfinished
	line    int    // the number of the one being read
	// announced is what was printed about the coming run. open is the block being read, or nil.
	announced announcement
	open      *block
	seen      map[string]bool // the blocks so far, by their fingerprints
}

func (c *console) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		// What a carriage return ends is read at once, since a progress bar can make one line of any length.
		end := len(line)
		hasNewline := line[end-1] == '\n'
		if !hasNewline {
			end = bytes.LastIndexByte(line, '\r') + 1
		}
		if end > 0 && len(c.partial) > 0 {
			c.readLine(append(c.partial, line[:end]...))
			c.partial = c.partial[:0]
		} else if end > 0 {
			c.readLine(line[:end])
		}
		c.partial = append(c.partial, line[end:]...)
		c.partial = c.partial[max(0, len(c.partial)-maxConsoleLine):]
		if hasNewline {
			c.line++
		}
	}
	return len(text), nil
}

func (c *console) readLine(line []byte) {
	if c.open != nil && c.line > c.open.line+maxBlockLines {
		c.closeBlock(false)
	}
	// Most lines of most logs end here.
	if c.open == nil && !bytes.Contains(line, blockTitle) && !mayAnnounce(line) {
		return
	}
	for text := range stageline.Plain(line) {
		text = bytes.TrimSpace(text)
		switch {
		case bytes.Contains(text, blockTitle) && blockOpening.Match(text):
			c.closeBlock(false)
			c.open = newBlock(c.line, c.announced)
			c.announced = announcement{}
		case c.open == nil:
			c.announced.read(text)
		case bytes.HasSuffix(text, blockClosing):
			c.closeBlock(true)
		case c.open.isFollowedBy(text):
			c.closeBlock(false)
			c.announced.read(text)
		default:
			c.open.read(text)
		}
	}
}

// closeBlock makes a run of the open block, if there is one.
func (c *console) closeBlock(hasClosingLine bool) {
	b := c.open
	if b == nil {
		return
	}
	c.open = nil
	c.file.line = b.line
	fingerprint := b.fingerprint()
	switch {
	case b.isInterleaved:
		c.file.addFault(faultInterleaved)
	case b.values[labelSuccesses] == "":
		c.file.addFault(faultNoCount)
	case c.seen[fingerprint] && b.isTelling():
		c.file.addFault(faultPrintedTwice) // as a repeat, it would claim that runs do not vary
	default:
		c.seen[fingerprint] = true
		run := b.addTo(&c.file)
		if run != nil && !hasClosingLine {
			run.Note("the block of results at line %d has no closing line, so it may lack some figures", b.line)
		}
	}
}

func (c *console) finish() Results {
	if wholeLastLine.Match(c.partial) {
		c.readLine(c.partial)
	}
	c.closeBlock(false)
	return c.file.finish()
}
