// Package isolate reads each bundle in a process of its own, so that one
// which crashes a reader, hangs it or takes all memory harms nothing else.
package isolate

import (
	"context"
	"errors"
	"os"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/upload/catalog"
)

// Job is one reading of a bundle.
type Job struct {
	// Path and Name are those of an archive.Source.
	Path, Name string
	Options    bundle.Options
	// Trace, if set, names a trace to write to the file Out, gzipped. There is then no result.
	Trace, Out string
}

// Status is how a job stands.
type Status struct {
	Progress float64
	Memory   int64
}

func (j Job) do(ctx context.Context, progress *archive.Progress) (result catalog.Result, err error) {
	source := archive.Source{Path: j.Path, Name: j.Name, Progress: progress}
	if j.Trace != "" {
		return result, j.writeTrace(ctx, source)
	}
	analysis, err := bundle.Collect(ctx, source, j.Options)
	if err != nil {
		return result, err
	}
	r, err := report.New(&analysis.Facts, report.Options{})
	if err != nil {
		return result, err
	}
	return catalog.Result{Analysis: analysis, Verdict: r.Verdict, History: history.Groups(r)}, nil
}

func (j Job) writeTrace(ctx context.Context, source archive.Source) error {
	recording, err := bundle.Reopen(ctx, source, j.Options, j.Trace)
	if err != nil {
		return err
	}
	file, err := os.Create(j.Out)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	return errors.Join(recording.WriteTrace(packed), packed.Close(), file.Close())
}
