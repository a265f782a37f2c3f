// Package telemetry reads GPU samples: nvidia-smi's CSV and dmon output, and the file of `gpuagent watch`.
package telemetry

import (
	"bytes"
	"context"
	"io"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// Read is the input.Reader of telemetry.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	head := file.Head()
	// A spreadsheet on a Mac may end its lines with a carriage return alone.
	hasOnlyReturns := bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') > 0
	if hasOnlyReturns {
		head = bytes.Map(returnToNewline, head)
	}
	if !Recognise(head) {
		return input.ErrNotMine
	}
	var content io.Reader = file
	if hasOnlyReturns {
		content = transform.NewReader(file, runes.Map(returnToNewline))
	}

	samples, err := Parse(content)
	into.Kind = facts.KindTelemetry
	into.Samples = samples.Series
	into.AddFaults(samples.Faults)
	for _, series := range samples.Series {
		into.Records += len(series.Samples)
	}
	if into.Records == 0 && err == nil {
		into.Warn("has the header of a GPU log, but no samples")
	}
	return err
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}
