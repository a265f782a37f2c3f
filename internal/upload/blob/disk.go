package blob

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Free is the room on the folder's disk, in bytes. Some file systems do not say.
func (s *Store) Free() (free int64, isKnown bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.folder, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(disk.Bavail * uint64(disk.Bsize)), true
}

// SyncFolder makes a folder's entries survive a power cut.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// reserveSize is room for the database to write that a report is deleted.
const reserveSize = 512 << 10

func (s *Store) reservePath() string { return filepath.Join(s.folder, "reserve") }

// Reserve sets a little room aside, as far as there is any, so that a report can still be deleted from a full disk.
func (s *Store) Reserve() {
	if info, err := os.Stat(s.reservePath()); err == nil && info.Size() == reserveSize {
		return
	}
	filler := make([]byte, reserveSize)
	_, _ = rand.Read(filler) // a file system may store zeros in no room at all
	_ = os.WriteFile(s.reservePath(), filler, 0o600)
}

// FreeReserve gives that room back.
func (s *Store) FreeReserve() error { return ignoreAbsence(os.Remove(s.reservePath())) }
