package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

// QuietRuns names the runs that have their records, and have had no contact since a moment.
func (db *DB) QuietRuns(ctx context.Context, before time.Time) ([]string, error) {
	return queryAll(ctx, db, func(row scanner) (name string, err error) {
		err = row.Scan(&name)
		return name, err
	}, `SELECT name FROM runs WHERE contact_ms < ? AND id NOT IN (SELECT run_id FROM run_remains)`, before.UnixMilli())
}

// ExpireRun replaces a run's records with its archived summary, which the table run_remains holds.
// The run's rollup keeps only the headline, for lists.
func (db *DB) ExpireRun(ctx context.Context, run int64, headline *runs.Headline, archivedSummary []byte) error {
	listed, err := json.Marshal(headline)
	if err != nil {
		return err
	}
	return db.transaction(ctx, func(tx *sql.Tx) error {
		for _, query := range []string{`DELETE FROM run_batches WHERE run_id = ?`, `DELETE FROM run_windows WHERE run_id = ?`} {
			if _, err := tx.ExecContext(ctx, query, run); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `REPLACE INTO run_rollups (run_id, version, last_batch, headline, content)
			SELECT id, ?, last_batch, ?, x'' FROM runs WHERE id = ?`, goodput.Version, string(listed), run); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO run_remains (run_id, content) VALUES (?, ?)`, run, archivedSummary)
		return err
	})
}

// ArchivedSummary returns what ExpireRun kept, or nil if the run has its records.
func (db *DB) ArchivedSummary(ctx context.Context, run int64) (content []byte, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT content FROM run_remains WHERE run_id = ?`, run).Scan(&content)
	return content, orMissing(err, nil)
}
