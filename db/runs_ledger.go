package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"strings"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/usage"
)

// OutdatedRuns names the runs whose line in the ledger is missing or behind their records.
func (db *DB) OutdatedRuns(ctx context.Context) ([]string, error) {
	return queryAll(ctx, db, func(row scanner) (name string, err error) {
		err = row.Scan(&name)
		return name, err
	}, `SELECT name FROM runs LEFT JOIN run_ledger AS l ON l.run_id = id AND l.last_batch = runs.last_batch AND l.version = ?
		WHERE l.run_id IS NULL ORDER BY contact_ms DESC`, goodput.Version)
}

// SaveLedgerLines stores each line, unless its run is gone or has a newer one.
func (db *DB) SaveLedgerLines(ctx context.Context, lines []runs.LedgerLine) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		for _, line := range lines {
			charge, err := json.Marshal(line.Charge)
			if err != nil {
				return err
			}
			start, end := line.Charge.Extent()
			_, err = tx.ExecContext(ctx, `REPLACE INTO run_ledger (run_id, version, last_batch, status, tags, start_ms, end_ms, charge)
				SELECT id, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM runs
				WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM run_ledger WHERE run_id = ?1 AND last_batch > ?3)`,
				line.Run, goodput.Version, line.LastBatch, line.Status, "\n"+strings.Join(line.Tags, "\n")+"\n", start.UnixMilli(), end.UnixMilli(), string(charge))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// withTags is the condition that a line of the ledger has all the tags. It starts with AND.
func withTags(tags []string) (condition string, args []any) {
	for _, tag := range tags {
		condition += ` AND instr(tags, ?)`
		args = append(args, "\n"+tag+"\n")
	}
	return condition, args
}

// ledgerFilter is the condition on a row of runs for a query's tags and status. It is empty, or starts with AND.
func ledgerFilter(query runs.Query) (condition string, args []any) {
	condition, args = withTags(query.Tags)
	if query.Status != "" {
		condition += ` AND iif(status NOT IN (?, ?) AND contact_ms <= ?, ?, status) = ?`
		args = append(args, goodput.Finished, goodput.Failed, query.SilentBy.UnixMilli(), goodput.Silent, query.Status)
	}
	if condition == "" {
		return "", nil
	}
	return ` AND EXISTS (SELECT 1 FROM run_ledger AS l WHERE l.run_id = id` + condition + `)`, args
}

// ChargedRuns lists the runs that have a query's tags, and touch its period.
func (db *DB) ChargedRuns(ctx context.Context, query usage.Query) ([]usage.Charged, error) {
	var from, to int64 = math.MinInt64, math.MaxInt64
	if query.From != nil {
		from = query.From.UnixMilli()
	}
	if query.To != nil {
		to = query.To.UnixMilli()
	}
	condition, args := withTags(query.Tags)
	return queryAll(ctx, db, scanCharged, `SELECT name, tags, charge FROM run_ledger JOIN runs ON id = run_id WHERE end_ms > ? AND start_ms < ?`+condition,
		append([]any{from, to}, args...)...)
}

func scanCharged(row scanner) (run usage.Charged, err error) {
	var (
		tags   string
		charge []byte
	)
	if err := row.Scan(&run.Name, &tags, &charge); err != nil {
		return run, err
	}
	run.Tags = strings.FieldsFunc(tags, func(r rune) bool { return r == '\n' })
	err = json.Unmarshal(charge, &run.Charge)
	return run, err
}
