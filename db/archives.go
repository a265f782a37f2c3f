package db

import (
	"context"
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/upload/catalog"
)

const selectArchived = `SELECT ` + entryColumns + ` FROM reports WHERE archived_ms IS NOT NULL `

// Archived implements ingest.Store.
func (db *DB) Archived(ctx context.Context, hash string) (catalog.Entry, error) {
	return scanEntry(db.read.QueryRowContext(ctx, selectArchived+`AND hash = ?`, hash))
}

// ArchivedBefore implements ingest.Store.
func (db *DB) ArchivedBefore(ctx context.Context, moment time.Time) (catalog.Entry, error) {
	return scanEntry(db.read.QueryRowContext(ctx, selectArchived+`AND archived_ms < ? AND status IN ('ready', 'failed') LIMIT 1`, moment.UnixMilli()))
}

// ExpireArchive implements ingest.Store.
func (db *DB) ExpireArchive(ctx context.Context, id string) error {
	_, err := db.write.ExecContext(ctx, `UPDATE reports SET archived_ms = NULL WHERE id = ?`, id)
	return err
}

// Outdated implements ingest.Store.
func (db *DB) Outdated(ctx context.Context) ([]catalog.Entry, error) {
	return queryAll(ctx, db, scanEntry, selectArchived+`AND id IN (SELECT report_id FROM facts WHERE version < ?) ORDER BY seq DESC`, facts.Version)
}

// Rebuildable lists the ready reports that have their archives, newest first.
func (db *DB) Rebuildable(ctx context.Context) ([]catalog.Entry, error) {
	return queryAll(ctx, db, scanEntry, selectArchived+`AND status = 'ready' ORDER BY seq DESC`)
}

// CountAttempt implements ingest.Store.
func (db *DB) CountAttempt(ctx context.Context, id string) error {
	_, err := db.write.ExecContext(ctx, `UPDATE reports SET attempts = attempts + 1 WHERE id = ?`, id)
	return err
}
