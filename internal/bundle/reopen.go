package bundle

import (
	"context"
	"errors"
	"sync"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/gpu"
)

// errStopWalk ends the walk once the trace has been read.
var errStopWalk = errors.New("the trace was found")

// Reopen reads one trace of a bundle again.
func Reopen(ctx context.Context, source archive.Source, options Options, trace string) (*gpu.Recording, error) {
	source.Limits = options.Container
	readerOptions := options.forReaders()

	var part parsed.Part
	var readErr error
	var once sync.Once // an archive may have the same name twice
	_, err := archive.Walk(ctx, source, func(from archive.Entry) error {
		if from.Path != trace {
			return nil
		}
		once.Do(func() { readErr = readEntry(ctx, from, readerOptions, &part) })
		return errStopWalk
	})
	switch {
	case err != nil && !errors.Is(err, errStopWalk):
		return nil, err
	case part.Trace != nil && part.Trace.Recording != nil:
		return part.Trace.Recording, nil // it is good up to any damage, as it was in the report
	case readErr != nil:
		return nil, readErr
	case len(part.Warnings) > 0:
		return nil, errors.New("the trace " + part.Warnings[0].Message)
	}
	return nil, errors.New("the bundle has no such trace")
}
