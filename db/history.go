package db

import (
	"context"
	"database/sql"
	"time"

	"stallwatch/internal/report/history"
	"stallwatch/internal/upload/catalog"
)

// maxHistoryPoints bounds a history whose reports have very many groups.
const maxHistoryPoints = 20_000

func saveValues(ctx context.Context, tx *sql.Tx, id string, values []history.Value) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM figures WHERE report_id = ?`, id); err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO figures VALUES (?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, v := range values {
		if _, err := insert.ExecContext(ctx, id, v.Figure, v.Deployment, v.Scenario, v.Value); err != nil {
			return err
		}
	}
	return nil
}

// History returns one figure of the newest reports that match, newest first.
func (db *DB) History(ctx context.Context, query catalog.Query, figure string) ([]history.Point, error) {
	where, args := whereMatching(query)
	rows, err := db.read.QueryContext(ctx, `
		SELECT id, name, created_ms, deployment, scenario, value
		FROM (SELECT seq, id, name, created_ms FROM reports WHERE `+where+` ORDER BY seq DESC LIMIT ?)
		JOIN figures ON report_id = id AND figure = ? ORDER BY seq DESC, deployment, scenario LIMIT ?`,
		append(args, query.Limit, figure, maxHistoryPoints)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var points []history.Point
	for rows.Next() {
		p := history.Point{Value: history.Value{Figure: figure}}
		var created int64
		if err := rows.Scan(&p.ReportID, &p.ReportName, &created, &p.Deployment, &p.Scenario, &p.Value.Value); err != nil {
			return nil, err
		}
		p.Created = time.UnixMilli(created).UTC()
		points = append(points, p)
	}
	return points, rows.Err()
}
