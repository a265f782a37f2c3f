package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

// selectRuns gives a run's headline only if it is up to date. Its first parameter is the rollups' version.
const selectRuns = `SELECT id, name, created_ms, contact_ms, runs.last_batch, headline FROM runs
	LEFT JOIN run_rollups AS r ON r.run_id = id AND r.last_batch = runs.last_batch AND r.version = ? `

func scanRun(row scanner) (runs.Entry, error) {
	var (
		e                runs.Entry
		created, contact int64
		headline         []byte
	)
	if err := row.Scan(&e.ID, &e.Name, &created, &contact, &e.LastBatch, &headline); err != nil {
		return e, orMissing(err, runs.ErrNotFound)
	}
	e.Created = time.UnixMilli(created).UTC()
	e.Contact = time.UnixMilli(contact).UTC()
	if headline == nil {
		return e, nil
	}
	err := json.Unmarshal(headline, &e.Headline)
	return e, err
}

// Run returns one run's entry.
func (db *DB) Run(ctx context.Context, name string) (runs.Entry, error) {
	return scanRun(db.read.QueryRowContext(ctx, selectRuns+`WHERE name = ?`, goodput.Version, name))
}

// Runs returns a page of entries, newest first.
func (db *DB) Runs(ctx context.Context, query runs.Query) ([]runs.Entry, error) {
	filter, filterArgs := ledgerFilter(query)
	args := append([]any{goodput.Version, fold(query.Text), query.Since.UnixMilli()}, filterArgs...)
	return queryAll(ctx, db, scanRun, selectRuns+`WHERE instr(search_text, ?) AND contact_ms >= ?`+filter+` ORDER BY id DESC LIMIT ? OFFSET ?`,
		append(args, query.Limit, query.Offset)...)
}

// AppendBatch notes contact with a run, creates it if need be, and stores the batch unless that is empty.
func (db *DB) AppendBatch(ctx context.Context, name string, now time.Time, batch []byte) (entry runs.Entry, err error) {
	newBatches := 0
	if len(batch) > 0 {
		newBatches = 1
	}
	err = db.transaction(ctx, func(tx *sql.Tx) error {
		entry, err = scanRun(tx.QueryRowContext(ctx, `INSERT INTO runs (name, search_text, created_ms, contact_ms, last_batch) VALUES (?1, ?2, ?3, ?3, ?4)
			ON CONFLICT (name) DO UPDATE SET contact_ms = ?3, last_batch = last_batch + ?4
			RETURNING id, name, created_ms, contact_ms, last_batch, NULL`, name, fold(name), now.UnixMilli(), newBatches))
		if err == nil && len(batch) > 0 {
			_, err = tx.ExecContext(ctx, `INSERT INTO run_batches (run_id, number, content) VALUES (?, ?, ?)`, entry.ID, entry.LastBatch, batch)
		}
		return err
	})
	return entry, err
}

// Batch returns one of a run's batches, which count from 1.
func (db *DB) Batch(ctx context.Context, run, number int64) (content []byte, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT content FROM run_batches WHERE run_id = ? AND number = ?`, run, number).Scan(&content)
	return content, err
}

// Window returns one of a run's saved windows.
func (db *DB) Window(ctx context.Context, run, number int64) (content []byte, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT content FROM run_windows WHERE run_id = ? AND number = ?`, run, number).Scan(&content)
	return content, err
}

// Rollup returns a run's saved snapshot and the last batch in it, which is 0 if there is none of this version.
func (db *DB) Rollup(ctx context.Context, run int64) (snapshot []byte, lastBatch int64, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT content, last_batch FROM run_rollups WHERE run_id = ? AND version = ?`, run, goodput.Version).Scan(&snapshot, &lastBatch)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, 0, nil
	}
	return snapshot, lastBatch, err
}

// SaveRollup stores a snapshot together with the windows that changed since the one before.
func (db *DB) SaveRollup(ctx context.Context, run int64, rollup runs.Rollup) error {
	headline, err := json.Marshal(rollup.Headline)
	if err != nil {
		return err
	}
	return db.transaction(ctx, func(tx *sql.Tx) error {
		for number, content := range rollup.Windows {
			if _, err := tx.ExecContext(ctx, `REPLACE INTO run_windows (run_id, number, content) VALUES (?, ?, ?)`, run, number, content); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO run_rollups (run_id, version, last_batch, headline, content) VALUES (?, ?, ?, ?, ?)`,
			run, goodput.Version, rollup.LastBatch, string(headline), rollup.Snapshot)
		return err
	})
}

// DeleteRun removes a run with all its records. WasDeleted is then true of its name for as long as rememberFor.
func (db *DB) DeleteRun(ctx context.Context, name string, now time.Time, rememberFor time.Duration) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		var id int64
		if err := tx.QueryRowContext(ctx, `DELETE FROM runs WHERE name = ? RETURNING id`, name).Scan(&id); err != nil {
			return orMissing(err, runs.ErrNotFound)
		}
		if _, err := tx.ExecContext(ctx, `REPLACE INTO deleted_runs (name, expires_ms) VALUES (?, ?)`, name, now.Add(rememberFor).UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM deleted_runs WHERE expires_ms <= ?`, now.UnixMilli())
		return err
	})
}

// WasDeleted reports whether a run's deletion is still remembered.
func (db *DB) WasDeleted(ctx context.Context, name string, now time.Time) (found bool, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT count(*) FROM deleted_runs WHERE name = ? AND expires_ms > ?`, name, now.UnixMilli()).Scan(&found)
	return found, err
}
