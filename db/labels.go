package db

import (
	"context"
	"database/sql"
	"encoding/json"

	"stallwatch/internal/upload/catalog"
)

const selectLabelling = `
	SELECT coalesce(revision, 0), coalesce(baseline, ''), coalesce(content, '[]')
	FROM reports LEFT JOIN labels ON report_id = id WHERE id = ?`

func scanLabelling(row scanner) (l catalog.Labelling, err error) {
	var content []byte
	if err := row.Scan(&l.Revision, &l.Baseline, &content); err != nil {
		return l, orNoReport(err)
	}
	err = json.Unmarshal(content, &l.Labels)
	return l, err
}

// Labelling implements ingest.Store.
func (db *DB) Labelling(ctx context.Context, id string) (catalog.Labelling, error) {
	return scanLabelling(db.read.QueryRowContext(ctx, selectLabelling, id))
}

// saveLabelling stores the next revision, unless someone else has.
func saveLabelling(ctx context.Context, tx *sql.Tx, id string, l catalog.Labelling) error {
	stored, err := scanLabelling(tx.QueryRowContext(ctx, selectLabelling, id))
	switch {
	case err != nil:
		return err
	case stored.Revision != l.Revision:
		return catalog.ErrRelabelled
	case stored.Equal(l):
		return nil
	}
	content, err := json.Marshal(l.List())
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)`, id, l.Revision+1, l.Baseline, string(content))
	return err
}
