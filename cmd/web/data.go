package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"stallwatch/internal/upload/blob"
)

// dataFlags name the data folder, for every command that works on one.
type dataFlags struct {
	Data string `default:"stallwatch-data" placeholder:"DIR" help:"The folder for the database and the uploads (./stallwatch-data)."`
}

func (f dataFlags) databasePath() string { return filepath.Join(f.Data, "stallwatch.db") }
func (f dataFlags) archivesPath() string { return filepath.Join(f.Data, "archives") }

// unfinishedPath is where a backup keeps its database until all else is copied.
func (f dataFlags) unfinishedPath() string { return filepath.Join(f.Data, "unfinished-backup.db") }

func (f dataFlags) mustExist() error {
	if _, err := os.Stat(f.databasePath()); err != nil {
		return fmt.Errorf("%w; name the server's folder with --data", err)
	}
	return nil
}

// lockFolder keeps a second server from taking over the first one's queue and half-written uploads.
func lockFolder(ctx context.Context, folder string) (*flock.Flock, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	// A killed server's lock outlives it for a moment if it was just starting a reader.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(folder, "lock"))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another server is using %s, or a backup is being written to it", folder)
	}
	if _, absent := os.Stat(dataFlags{folder}.unfinishedPath()); err == nil && absent == nil {
		return nil, errors.Join(fmt.Errorf("%s is a backup that was never finished", folder), lock.Close())
	}
	return lock, err
}

// archiveFlags say where archives go once they are analysed.
type archiveFlags struct {
	Archives string `placeholder:"URL" help:"Keep archives in an S3-compatible store: s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION."`
}

func (f archiveFlags) attach(store *blob.Store) (err error) {
	if f.Archives == "" {
		return nil
	}
	if store.Bucket, err = blob.NewBucket(f.Archives); err != nil {
		return fmt.Errorf("--archives: %w", err)
	}
	return nil
}

// checkBucket refuses a wrong name or key. A store that is down does not keep the server from starting.
func checkBucket(ctx context.Context, bucket *blob.Bucket, log *slog.Logger) error {
	if bucket == nil {
		return nil
	}
	checking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	switch err := bucket.Check(checking); {
	case ctx.Err() != nil: // told to stop, which says nothing of the bucket
	case errors.Is(err, blob.ErrUnreachable):
		log.Warn("archives wait in the data folder", "error", err)
	case err != nil:
		return fmt.Errorf("--archives: %w", err)
	}
	return nil
}

// retentionFlags say when raw data goes. Reports and runs keep their figures.
type retentionFlags struct {
	KeepArchives period `placeholder:"90d" help:"Remove an archive so long after its upload. By default they are kept."`
	KeepSpans    period `placeholder:"90d" help:"Remove a run's records so long after its last contact. By default they are kept."`
}
