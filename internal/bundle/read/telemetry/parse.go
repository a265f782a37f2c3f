package telemetry

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts/warning"
)

const (
	maxLine    = 64 << 10
	maxSources = 1024
	// headerWithin is how many lines of title or warnings may come before the header.
	headerWithin = 30

	faultRow     = "skipped: the line is not a row of the table above it"
	faultValue   = "a value is not a number; the sample counts without it"
	faultSources = "skipped: the file has more than 1,024 GPUs"
)

func emptySample() parsed.Sample {
	var sample parsed.Sample
	for m := range sample.Values {
		sample.Values[m] = math.NaN()
	}
	return sample
}

// Samples is what one file holds.
type Samples struct {
	Series []*parsed.SampleSeries // by host, then GPU
	Faults warning.Faults
}

type parser struct {
	Samples
	bySource map[parsed.SampleSource]*parsed.SampleSeries
	line     int
}

// format reads the lines that follow the one that it was recognised by.
type format interface{ read(p *parser, line []byte) }

func recognise(line []byte) format {
	if isWatchRecord(line) {
		return watchFormat{}
	}
	if t := cmp.Or(dmonHeader(line), csvHeader(line)); t != nil {
		return t
	}
	return nil
}

// Recognise reports whether a file that starts with head is telemetry.
func Recognise(head []byte) bool {
	count := 0
	for line := range bytes.Lines(head) {
		count++
		if count > headerWithin {
			break
		}
		if len(line) < maxLine && recognise(bytes.TrimSpace(line)) != nil {
			return true
		}
	}
	return false
}

// Parse streams a file in UTF-8. With an error it still returns the samples before it.
func Parse(r io.Reader) (Samples, error) {
	p := &parser{bySource: map[parsed.SampleSource]*parsed.SampleSeries{}, line: 1}
	err := p.readLines(bufio.NewReaderSize(r, maxLine))
	slices.SortFunc(p.Series, func(a, b *parsed.SampleSeries) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.GPU, b.GPU))
	})
	return p.Samples, err
}

func (p *parser) readLines(lines *bufio.Reader) error {
	var current format
	for {
		raw, err := lines.ReadSlice('\n')
		// Two runs may have been appended, each with its byte order mark and its own header.
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		found := recognise(line)
		if found != nil {
			current = found
		}
		_, isHeader := found.(*table)
		if !isHeader && current != nil && len(line) > 0 {
			current.read(p, line)
		}
		switch {
		case err == nil:
			p.line++
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// series returns a source's series, or nil if there are too many.
func (p *parser) series(source parsed.SampleSource) *parsed.SampleSeries {
	if p.bySource[source] == nil {
		if len(p.Series) == maxSources {
			p.Faults.Add(p.line, faultSources)
			return nil
		}
		p.bySource[source] = &parsed.SampleSeries{SampleSource: source}
		p.Series = append(p.Series, p.bySource[source])
	}
	return p.bySource[source]
}

// isPlausible refuses values that no GPU reports, which could make a sum infinite.
func isPlausible(value float64) bool { return value >= 0 && value < 1e9 }
