package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"stallwatch/db"
	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/nsysrep"
	"stallwatch/internal/facts"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/ingest"
	"stallwatch/internal/upload/isolate"
)

// readingFlags are those of every command that reads bundles.
type readingFlags struct {
	Nsys           string       `placeholder:"PATH" help:"The nsys program that converts .nsys-rep files. The default is the one on the PATH."`
	DurationColumn string       `placeholder:"NAME" help:"The column of a manifest's durations, if it is not duration_s, duration or length."`
	Limits         bundleLimits `embed:"" group:"Limits"`
}

func (f readingFlags) apply(to *bundle.Options) {
	to.Nsys = f.Nsys
	to.DurationColumn = f.DurationColumn
	f.Limits.apply(to)
}

// Validate is called by kong.
func (f readingFlags) Validate() error {
	if _, err := nsysrep.Find(f.Nsys); f.Nsys != "" && err != nil {
		return fmt.Errorf("--nsys: %w", err)
	}
	return f.Limits.check()
}

// collect reads a bundle in this process, within the limits.
func (f readingFlags) collect(ctx context.Context, path string, options bundle.Options) (*facts.Analysis, error) {
	f.apply(&options)
	var analysis *facts.Analysis
	err := f.Limits.work().Do(ctx, func(ctx context.Context) (err error) {
		analysis, err = bundle.Collect(ctx, archive.Source{Path: path}, options)
		return err
	})
	if err == nil {
		return analysis, nil
	}
	if _, isOurs := ingest.Explain(err); isOurs {
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

// newQueue reads each bundle in a process of its own.
func (f readingFlags) newQueue(store *db.DB, blobs *blob.Store, log *slog.Logger) (*ingest.Queue, error) {
	self, err := isolate.Self()
	queue := ingest.New(store, blobs, log)
	queue.Reader = isolate.Reader{Command: []string{self, "read-bundle"}, Work: f.Limits.work()}
	f.apply(&queue.Reading)
	return queue, err
}

// readBundleCommand is the process that newQueue starts for a bundle. It takes no notice of the signals
// that stop a server, which may be sent to all its processes, and ends when its parent closes its input.
type readBundleCommand struct{}

func (readBundleCommand) Run(to streams) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	return isolate.Serve(os.Stdin, to.out)
}
