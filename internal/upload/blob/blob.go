// Package blob keeps uploaded archives by the hash of their bytes: in a folder,
// from which they may move on to a bucket.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"stallwatch/internal/fault"
)

// ErrMissing means that an archive is neither in the folder nor in the bucket.
var ErrMissing = fault.New(fault.Gone, "the archive is missing from the store; if it is in a bucket, name that with --archives")

// Store is a folder of archives. One process changes it at a time.
type Store struct {
	// Bucket is nil if archives stay in the folder.
	Bucket *Bucket

	folder    string
	incoming  string // for files that are still being written
	unsettled string // for the marks of MarkUnsettled
}

// OpenReadOnly changes nothing on disk, so it is safe beside a running server.
func OpenReadOnly(folder string) *Store {
	return &Store{
		folder:    folder,
		incoming:  filepath.Join(folder, "incoming"),
		unsettled: filepath.Join(folder, "doubts"), // existing data folders have it under this name
	}
}

// Open creates the folder if need be, and clears what a killed process left half written.
func Open(folder string) (*Store, error) {
	s := OpenReadOnly(folder)
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	for _, path := range []string{s.incoming, s.unsettled} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
	}
	return s, SyncFolder(filepath.Dir(folder))
}

func (s *Store) path(hash string) string { return filepath.Join(s.folder, hash) }

// Scratch makes a folder for temporary files. If the caller is killed before removing it, the next Open does.
func (s *Store) Scratch() (string, error) { return os.MkdirTemp(s.incoming, "") }

// Read opens an archive, wherever it is.
func (s *Store) Read(ctx context.Context, hash string) (io.ReadCloser, error) {
	file, err := os.Open(s.path(hash))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return file, err
	case s.Bucket == nil:
		return nil, ErrMissing
	}
	return s.Bucket.get(ctx, hash)
}

// Fetch returns a path at which an archive stays until scratch is removed.
func (s *Store) Fetch(ctx context.Context, hash, scratch string) (string, error) {
	held := filepath.Join(scratch, hash)
	if os.Link(s.path(hash), held) == nil {
		return held, nil
	}
	if _, err := os.Stat(s.path(hash)); err == nil && s.Bucket == nil { // a file system without links
		return s.path(hash), nil
	}
	staged, err := s.copyInto(ctx, hash, scratch)
	if err != nil {
		return "", err
	}
	return staged.path, nil
}

// CopyTo puts an archive into another store's folder, having checked its bytes.
func (s *Store) CopyTo(ctx context.Context, hash string, other *Store) error {
	staged, err := s.copyInto(ctx, hash, other.incoming)
	if err != nil {
		return err
	}
	defer staged.Discard()
	return other.Commit(staged)
}

func (s *Store) copyInto(ctx context.Context, hash, folder string) (*Staged, error) {
	content, err := s.Read(ctx, hash)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	stop := context.AfterFunc(ctx, func() { _ = content.Close() }) // closing it ends the copy
	defer stop()
	staged, err := stage(content, folder)
	if err == nil && staged.Hash != hash {
		staged.Discard()
		return nil, fmt.Errorf("%w: its SHA-256 is %s", ErrDamaged, staged.Hash)
	}
	return staged, err
}

// ErrDamaged means that an archive's bytes are not those that were uploaded.
var ErrDamaged = errors.New("the stored archive is damaged")

// Local lists the archives in the folder.
func (s *Store) Local() ([]string, error) { return hashesIn(s.folder) }

func hashesIn(folder string) (hashes []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if len(entry.Name()) == hex.EncodedLen(sha256.Size) {
			hashes = append(hashes, entry.Name())
		}
	}
	return hashes, err
}

// MoveToBucket moves an archive from the folder to the bucket.
func (s *Store) MoveToBucket(ctx context.Context, hash string) error {
	file, err := os.Open(s.path(hash))
	if err != nil {
		return ignoreAbsence(err)
	}
	defer file.Close()
	if err := s.Bucket.put(ctx, hash, file); err != nil {
		return err
	}
	return s.RemoveLocal(hash)
}

// RemoveLocal deletes an archive from the folder, if it is there.
func (s *Store) RemoveLocal(hash string) error { return ignoreAbsence(os.Remove(s.path(hash))) }

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
