package db

import (
	"context"
	"database/sql"
	"time"

	"stallwatch/internal/alert"
	"stallwatch/internal/upload/regression"
)

// Announced implements regression.Store.
func (db *DB) Announced(ctx context.Context) ([]regression.Mark, error) {
	scan := func(row scanner) (m regression.Mark, err error) {
		err = row.Scan(&m.ReportID, &m.Figure, &m.Deployment, &m.Scenario)
		return m, err
	}
	return queryAll(ctx, db, scan, `SELECT report_id, figure, deployment, scenario FROM announced_steps`)
}

// Announce implements regression.Store.
func (db *DB) Announce(ctx context.Context, marks []regression.Mark, a alert.Alert) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		for _, m := range marks {
			if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO announced_steps VALUES (?, ?, ?, ?)`, m.ReportID, m.Figure, m.Deployment, m.Scenario); err != nil {
				return err
			}
		}
		return storeAlert(ctx, tx, a)
	})
}

func storeAlert(ctx context.Context, tx *sql.Tx, a alert.Alert) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO alerts (id, event, text, url, created_ms) VALUES (?, ?, ?, ?, ?)`, a.ID, a.Event, a.Text, a.URL, a.Created.UnixMilli())
	return err
}

// WaitingAlerts implements alert.Store.
func (db *DB) WaitingAlerts(ctx context.Context) ([]alert.Alert, error) {
	scan := func(row scanner) (a alert.Alert, err error) {
		var created int64
		err = row.Scan(&a.ID, &a.Event, &a.Text, &a.URL, &created)
		a.Created = time.UnixMilli(created)
		return a, err
	}
	return queryAll(ctx, db, scan, `SELECT id, event, text, url, created_ms FROM alerts ORDER BY seq`)
}

// RemoveAlert implements alert.Store.
func (db *DB) RemoveAlert(ctx context.Context, id string) error {
	_, err := db.write.ExecContext(ctx, `DELETE FROM alerts WHERE id = ?`, id)
	return err
}
