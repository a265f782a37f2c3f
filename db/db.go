// Package db holds all SQL against Stallwatch's own database.
package db

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	_ "github.com/mattn/go-sqlite3" // the driver
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// DB is the database. Writes share one connection, so they queue instead of
// failing as busy; reads have a pool of their own and never wait for them.
type DB struct{ write, read *sql.DB }

// Open opens or creates the database at path, and migrates it.
func Open(ctx context.Context, path string) (*DB, error) {
	write, err := sql.Open("sqlite3", dataSourceName(path)+"&_journal_mode=WAL&_foreign_keys=on&_txlock=immediate&_synchronous=FULL")
	if err != nil {
		return nil, err
	}
	write.SetMaxOpenConns(1)
	if err := migrate(ctx, write); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), write.Close())
	}
	// Every post of records runs the same few queries, so readers keep their prepared statements.
	read, err := sql.Open("sqlite3", dataSourceName(path)+"&mode=ro&_stmt_cache_size=32")
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	const readers = 8
	read.SetMaxOpenConns(readers)
	read.SetMaxIdleConns(readers)
	return &DB{write: write, read: read}, nil
}

// dataSourceName is a path's URL, to which options can be added. A PRAGMA would reach only one connection of a pool.
func dataSourceName(path string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?_busy_timeout=5000"
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	// A migration may be merged after one with a higher number has been applied.
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithAllowOutofOrder(true))
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > latest {
		return fmt.Errorf("a newer Stallwatch wrote this database (schema %d; this one knows up to %d)", current, latest)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close closes both pools.
func (db *DB) Close() error { return errors.Join(db.read.Close(), db.write.Close()) }

func (db *DB) transaction(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := db.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
