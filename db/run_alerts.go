package db

import (
	"context"
	"database/sql"
	"errors"

	"stallwatch/internal/alert"
	"stallwatch/internal/training/oncall"
)

// AnnouncedRun implements oncall.Store.
func (db *DB) AnnouncedRun(ctx context.Context, run int64) (told oncall.Told, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT trouble, failed_at_ns FROM announced_runs WHERE run_id = ?`, run).Scan(&told.Trouble, &told.FailedAtNS)
	if errors.Is(err, sql.ErrNoRows) {
		return told, nil
	}
	return told, err
}

// AnnounceRun implements oncall.Store.
func (db *DB) AnnounceRun(ctx context.Context, run int64, told oncall.Told, alerts []alert.Alert) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `REPLACE INTO announced_runs SELECT id, ?, ? FROM runs WHERE id = ?`, told.Trouble, told.FailedAtNS, run); err != nil {
			return err
		}
		for _, a := range alerts {
			if err := storeAlert(ctx, tx, a); err != nil {
				return err
			}
		}
		return nil
	})
}
