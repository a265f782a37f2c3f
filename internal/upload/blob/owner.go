package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ownerName is that of a file in the folder, and of an object in the bucket. Where the two agree, this folder's server
// may change the bucket. A backup or a replica of the database lacks the file, and so cannot harm the server that it came from.
const ownerName = "owner"

// ErrNotOwner means that the bucket's prefix belongs to another data folder.
var ErrNotOwner = errors.New("the prefix belongs to another data folder, so this server only reads from it; " +
	"if that folder's server is gone for good, start once with --take-over-archives")

func (s *Store) ownerPath() string { return filepath.Join(s.folder, ownerName) }

// identity is made at its first use.
func (s *Store) identity() (string, error) {
	id, err := os.ReadFile(s.ownerPath())
	if len(id) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return string(id), err
	}
	fresh := rand.Text()
	file, err := os.OpenFile(s.ownerPath(), os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(fresh)
	return fresh, errors.Join(err, file.Close(), SyncFolder(s.folder))
}

// Own claims a prefix that has no owner, and gives ErrNotOwner for one that has another.
func (s *Store) Own(ctx context.Context) error {
	id, err := s.identity()
	if err != nil {
		return err
	}
	content, err := s.Bucket.get(ctx, ownerName)
	if errors.Is(err, ErrMissing) {
		return s.TakeOver(ctx)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	owner, err := io.ReadAll(io.LimitReader(content, 1<<10))
	if err == nil && string(owner) != id {
		return ErrNotOwner
	}
	return s.Bucket.explain(err)
}

// TakeOver makes the prefix this folder's, whoever had it.
func (s *Store) TakeOver(ctx context.Context) error {
	if _, err := s.identity(); err != nil {
		return err
	}
	file, err := os.Open(s.ownerPath())
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Bucket.put(ctx, ownerName, file)
}

// HasUsedBucket reports whether some archives may be in a bucket, even if none is attached now.
func (s *Store) HasUsedBucket() bool {
	_, err := os.Stat(s.ownerPath())
	return err == nil || s.Bucket != nil
}

// NoteIfRemote takes an archive that should be in the folder, and is not, as a sign of a bucket. Release 0.1 left no other.
func (s *Store) NoteIfRemote(hash string) (err error) {
	if _, absence := os.Stat(s.path(hash)); errors.Is(absence, fs.ErrNotExist) {
		_, err = s.identity()
	}
	return err
}
