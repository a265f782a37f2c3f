package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
)

// Staged is an archive that is on disk but not yet in the store.
type Staged struct {
	Hash string
	Size int64

	path string
}

// Stage writes r to disk and syncs it. The caller must Discard it, after Commit or instead.
func (s *Store) Stage(r io.Reader) (*Staged, error) { return stage(r, s.incoming) }

func stage(r io.Reader, folder string) (*Staged, error) {
	file, err := os.CreateTemp(folder, "")
	if err != nil {
		return nil, err
	}
	staged := &Staged{path: file.Name()}
	hash := sha256.New()
	staged.Size, err = io.CopyBuffer(io.MultiWriter(file, hash), r, make([]byte, 256<<10))
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		staged.Discard()
		return nil, err
	}
	staged.Hash = hex.EncodeToString(hash.Sum(nil))
	return staged, nil
}

// Commit moves an archive into the folder, so that it survives a power cut.
func (s *Store) Commit(staged *Staged) error {
	if err := os.Rename(staged.path, s.path(staged.Hash)); err != nil {
		return err
	}
	return SyncFolder(s.folder)
}

// Discard removes the archive unless it was committed.
func (s *Staged) Discard() {
	_ = os.Remove(s.path) // whatever stays is cleared by the next Open
}
