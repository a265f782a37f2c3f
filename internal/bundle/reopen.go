package bundle

import (
	"context"
	"errors"
	"sync"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
)

var errFound = errors.New("found")

// Reopen reads one trace of a bundle again, keeping all its events.
func Reopen(ctx context.Context, source archive.Source, options Options, trace string) (*gpu.Recording, error) {
	recording := gpu.NewRecording()
	recording.KeepHost = true
	source.Limits = options.Container
	var once sync.Once
	_, err := archive.Walk(ctx, source, func(from archive.Entry) (err error) {
		if from.Path == trace {
			once.Do(func() { err = reopen(ctx, options, from, recording) })
		}
		return err
	})
	switch {
	case errors.Is(err, errFound):
		return recording, nil
	case err == nil:
		return nil, errors.New("the bundle has no such trace")
	}
	return nil, err
}

func reopen(ctx context.Context, options Options, from archive.Entry, into *gpu.Recording) error {
	file, err := sniff.Open(from, "")
	if err != nil {
		return err
	}
	defer file.Close()
	// A PyTorch trace is good up to its damage, as it was in the report.
	if err := options.record(ctx, &entry{}, file, into); err != nil && file.Kind != facts.KindTorchTrace {
		return err
	}
	return errFound
}
