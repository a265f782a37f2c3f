// Package blob keeps uploaded archives in a folder, by the hash of their bytes.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Store is a folder of archives. One process uses it at a time.
type Store struct{ folder, incoming string }

// Open creates the folder if need be, and clears what a killed process left half written.
func Open(folder string) (*Store, error) {
	s := &Store{folder, filepath.Join(folder, "incoming")}
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.incoming, 0o700); err != nil {
		return nil, err
	}
	return s, syncFolder(filepath.Dir(folder))
}

// Path is where the archive with this hash lies.
func (s *Store) Path(hash string) string { return filepath.Join(s.folder, hash) }

// Scratch is a folder for temporary files. What a killed process leaves there is cleared by the next Open.
func (s *Store) Scratch() string { return s.incoming }

// Staged is an archive that is on disk but not yet in the store.
type Staged struct {
	Hash string
	Size int64

	store *Store
	path  string
}

// Stage writes r to disk and syncs it. The caller must Discard it, after Commit or instead.
func (s *Store) Stage(r io.Reader) (*Staged, error) {
	file, err := os.CreateTemp(s.incoming, "")
	if err != nil {
		return nil, err
	}
	staged, hash := &Staged{store: s, path: file.Name()}, sha256.New()
	if staged.Size, err = io.CopyBuffer(io.MultiWriter(file, hash), r, make([]byte, 256<<10)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		staged.Discard()
		return nil, err
	}
	staged.Hash = hex.EncodeToString(hash.Sum(nil))
	return staged, nil
}

// Commit moves the archive into the store, so that it survives a power cut.
func (s *Staged) Commit() error {
	if err := os.Rename(s.path, s.store.Path(s.Hash)); err != nil {
		return err
	}
	return syncFolder(s.store.folder)
}

// Discard removes the archive unless it was committed.
func (s *Staged) Discard() {
	_ = os.Remove(s.path) // whatever stays is cleared by the next Open
}

// Remove deletes an archive, if it is there.
func (s *Store) Remove(hash string) error {
	if err := os.Remove(s.Path(hash)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
