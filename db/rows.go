package db

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/mattn/go-sqlite3"
)

// scanner is an *sql.Row or an *sql.Rows.
type scanner interface{ Scan(...any) error }

// queryAll reads every row of a query. The result is never nil.
func queryAll[T any](ctx context.Context, db *DB, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.read.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// changeOne runs a write, and gives missing if it touched no row.
func (db *DB) changeOne(ctx context.Context, missing error, query string, args ...any) error {
	result, err := db.write.ExecContext(ctx, query, args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err != nil || changed > 0 {
		return err
	}
	return missing
}

// orMissing replaces sql.ErrNoRows with the domain's own error.
func orMissing(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

func violates(err error, constraint sqlite3.ErrNoExtended) bool {
	problem, ok := errors.AsType[sqlite3.Error](err)
	return ok && problem.ExtendedCode == constraint
}

func optionalTime(ms *int64) *time.Time {
	if ms == nil {
		return nil
	}
	return new(time.UnixMilli(*ms).UTC())
}
