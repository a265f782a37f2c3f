package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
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
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dataFlags{folder}.unfinishedPath()); err == nil {
		return nil, errors.Join(fmt.Errorf("%s is a backup that was never finished", folder), lock.Close())
	}
	return lock, nil
}
