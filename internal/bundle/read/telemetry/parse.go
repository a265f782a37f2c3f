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

type reader struct {
	Samples
	bySource map[parsed.SampleSource]*parsed.SampleSeries
	line     int
}

// format reads the lines that follow the one that it was recognised by.
type format interface{ read(r *reader, line []byte) }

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
		if count++; count > headerWithin {
			break
		}
		if len(line) < maxLine && recognise(bytes.TrimSpace(line)) != nil {
			return true
		}
	}
	return false
}

// Parse streams a file in UTF-8. With an error it still returns the samples before it.
func Parse(from io.Reader) (Samples, error) {
	r := &reader{bySource: map[parsed.SampleSource]*parsed.SampleSeries{}, line: 1}
	var current format
	lines := bufio.NewReaderSize(from, maxLine)
	for {
		raw, err := lines.ReadSlice('\n')
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		// A header may come again, and with other columns if two runs were appended.
		found := recognise(line)
		if found != nil {
			current = found
		}
		if _, isHeader := found.(*table); !isHeader && current != nil && len(line) > 0 {
			current.read(r, line)
		}
		if err == nil {
			r.line++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			slices.SortFunc(r.Series, func(a, b *parsed.SampleSeries) int {
				return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.GPU, b.GPU))
			})
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return r.Samples, err
		}
	}
}

// series returns a source's series, or nil if there are too many.
func (r *reader) series(source parsed.SampleSource) *parsed.SampleSeries {
	if r.bySource[source] == nil {
		if len(r.Series) == maxSources {
			r.Faults.Add(r.line, faultSources)
			return nil
		}
		r.bySource[source] = &parsed.SampleSeries{SampleSource: source}
		r.Series = append(r.Series, r.bySource[source])
	}
	return r.bySource[source]
}

// plausible keeps sums finite.
func plausible(value float64) bool { return value >= 0 && value < 1e9 }
