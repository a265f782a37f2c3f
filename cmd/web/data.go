package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// dataFlags name the data folder, for every command that works on one.
type dataFlags struct {
	Data string `default:"stallwatch-data" placeholder:"DIR" help:"The folder for the database and the uploads (./stallwatch-data)."`
}

func (f dataFlags) databasePath() string { return filepath.Join(f.Data, "stallwatch.db") }

// lockFolder keeps a second server from taking over the first one's queue and half-written uploads.
func lockFolder(folder string) (*flock.Flock, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using %s", folder)
	}
	return lock, err
}
