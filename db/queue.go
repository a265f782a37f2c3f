package db

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"

	"stallwatch/internal/facts"
	"stallwatch/internal/upload/catalog"
)

// writeEntry runs a write, and returns the entry that it changed.
// Without the transaction, a commit that fails after the row was returned would go unnoticed.
func (db *DB) writeEntry(ctx context.Context, query string, args ...any) (entry catalog.Entry, err error) {
	err = db.transaction(ctx, func(tx *sql.Tx) error {
		entry, err = scanEntry(tx.QueryRowContext(ctx, query+` RETURNING `+entryColumns, args...))
		return err
	})
	return entry, err
}

// Enqueue implements ingest.Store.
func (db *DB) Enqueue(ctx context.Context, e catalog.Entry) (entry catalog.Entry, err error) {
	err = db.transaction(ctx, func(tx *sql.Tx) error {
		entry, err = scanEntry(tx.QueryRowContext(ctx, `
			INSERT INTO reports (id, hash, name, named, tags, search_text, file_name, size, created_ms, uploaded_by, archived_ms, measured_ms, dated)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?9, ?, ?)
			ON CONFLICT (hash) DO UPDATE SET archived_ms = excluded.archived_ms,
				measured_ms = iif(excluded.dated, excluded.measured_ms, measured_ms), dated = dated OR excluded.dated,
				status = iif(status = 'failed', 'queued', status), attempts = iif(status = 'failed', 0, attempts), error = ''
			RETURNING `+entryColumns,
			e.ID, e.Hash, e.Name, e.Named, joinTags(e.Tags...), searchText(e.About), e.FileName, e.Size, e.Created.UnixMilli(), e.UploadedBy, e.Measured.UnixMilli(), e.Dated))
		if err == nil && entry.ID != e.ID {
			entry, err = describe(ctx, tx, entry.ID, func(old catalog.Entry) catalog.About { return old.WithTags(e.Tags) })
		}
		if err != nil || e.SentBaseline == "" || !entry.Status.Pending() {
			return err
		}
		// Where the same bytes are waiting already, their first sender's baseline stands.
		labelling, err := scanLabelling(tx.QueryRowContext(ctx, selectLabelling, entry.ID))
		if err != nil {
			return err
		}
		labelling.Baseline = cmp.Or(labelling.Baseline, e.SentBaseline)
		return saveLabelling(ctx, tx, entry.ID, labelling)
	})
	return entry, err
}

// Claim implements ingest.Store.
func (db *DB) Claim(ctx context.Context) (catalog.Entry, error) {
	return db.writeEntry(ctx, `
		UPDATE reports SET status = 'processing'
		WHERE seq = (SELECT min(seq) FROM reports WHERE status = 'queued')`)
}

// Requeue implements ingest.Store.
func (db *DB) Requeue(ctx context.Context, orderly bool) error {
	_, err := db.write.ExecContext(ctx, `UPDATE reports SET status = 'queued', attempts = iif(?, 0, attempts) WHERE status = 'processing'`, orderly)
	return err
}

// Fail implements ingest.Store.
func (db *DB) Fail(ctx context.Context, id, reason string) error {
	_, err := db.write.ExecContext(ctx, `UPDATE reports SET status = 'failed', error = ? WHERE id = ?`, reason, id)
	return err
}

// Finish implements ingest.Store.
func (db *DB) Finish(ctx context.Context, id string, result catalog.Result) error {
	packed, err := facts.Pack(result.Facts)
	if err != nil {
		return err
	}
	summary, err := json.Marshal(result.Verdict)
	if err != nil {
		return err
	}
	return db.transaction(ctx, func(tx *sql.Tx) error {
		if err := saveLabelling(ctx, tx, id, result.Labelling); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO facts VALUES (?, ?, ?)`, id, result.Version, packed); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM attachments WHERE report_id = ?`, id); err != nil {
			return err
		}
		for name, content := range result.Attachments {
			if _, err := tx.ExecContext(ctx, `INSERT INTO attachments VALUES (?, ?, coalesce(?, x''))`, id, name, content); err != nil {
				return err
			}
		}
		// Only the first analysis takes the bundle's name and tags. A later one would undo people's edits.
		withBundles := func(e catalog.Entry) catalog.About {
			if e.Verdict != nil {
				return e.About
			}
			return e.WithBundles(result.Settings.Name, result.Settings.Tags)
		}
		if _, err := describe(ctx, tx, id, withBundles); err != nil {
			return err
		}
		if err := saveGroups(ctx, tx, id, result.History); err != nil {
			return err
		}
		// A time that is well after the upload comes from a wrong clock, and would stay the newest in every history.
		const day = 24 * 60 * 60 * 1000
		if _, err := tx.ExecContext(ctx, `UPDATE reports SET measured_ms = ?1 WHERE id = ?2 AND NOT dated AND ?1 BETWEEN 1 AND created_ms + ?3`,
			int64(result.Began*1000), id, day); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE reports SET status = 'ready', error = '', attempts = 0, verdict = ? WHERE id = ?`, string(summary), id)
		return err
	})
}
