package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"stallwatch/internal/upload/blob"
)

// archiveFlags say where archives go once they are analysed.
type archiveFlags struct {
	Archives string `placeholder:"URL" help:"Keep archives in an S3-compatible store: s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION."`
}

func (f archiveFlags) attach(store *blob.Store) (err error) {
	if f.Archives == "" {
		return nil
	}
	store.Bucket, err = blob.NewBucket(f.Archives)
	if err != nil {
		return fmt.Errorf("--archives: %w", err)
	}
	return nil
}

// checkBucket refuses a wrong name or key. A store that is down does not keep the server from starting.
func checkBucket(ctx context.Context, blobs *blob.Store, takeOver bool, log *slog.Logger) error {
	if blobs.Bucket == nil {
		return nil
	}
	checking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := blobs.Bucket.Check(checking)
	if err == nil && takeOver {
		err = blobs.TakeOver(checking)
	}
	switch {
	case ctx.Err() != nil: // the server was told to stop, which is not the bucket's fault
	case errors.Is(err, blob.ErrUnreachable) && !takeOver:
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
