package blob

import (
	"errors"
	"os"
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
