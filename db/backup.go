package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
)

// Snapshot is a copy of a database as it was at one instant. It is never
// migrated, so a backup made just before an upgrade still suits the old release.
type Snapshot struct{ source, copied *DB }

// TakeSnapshot copies the database at path, which a server may be using, to a new file.
func TakeSnapshot(ctx context.Context, path, to string) (_ *Snapshot, err error) {
	source, err := sql.Open("sqlite3", dataSourceName(path)+"&mode=ro")
	if err != nil {
		return nil, err
	}
	copied, err := sql.Open("sqlite3", dataSourceName(to)+"&_foreign_keys=on&_synchronous=FULL")
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	s := &Snapshot{source: &DB{write: source, read: source}, copied: &DB{write: copied, read: copied}}
	_, err = source.ExecContext(ctx, `VACUUM INTO ?`, to)
	if err == nil {
		err = syncFile(to)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copying %s: %w", path, err), s.Close())
	}
	return s, nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Archive is a report's id, and the hash of its archive.
type Archive struct{ Report, Hash string }

// Archives lists the archives that the copy refers to.
func (s *Snapshot) Archives(ctx context.Context) ([]Archive, error) {
	return queryAll(ctx, s.copied, func(row scanner) (a Archive, err error) {
		err = row.Scan(&a.Report, &a.Hash)
		return a, err
	}, `SELECT id, hash FROM reports WHERE archived_ms IS NOT NULL ORDER BY seq`)
}

// CatchUp reports whether a report was deleted or lost its archive after the snapshot, and does the same to the copy.
func (s *Snapshot) CatchUp(ctx context.Context, id string) (changed bool, err error) {
	var expired bool
	err = s.source.read.QueryRowContext(ctx, `SELECT archived_ms IS NULL FROM reports WHERE id = ?`, id).Scan(&expired)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return true, s.copied.Delete(ctx, id)
	case err != nil || !expired:
		return false, err
	}
	return true, s.copied.ExpireArchive(ctx, id)
}

// Close closes both databases.
func (s *Snapshot) Close() error { return errors.Join(s.source.Close(), s.copied.Close()) }
