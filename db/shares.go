package db

import (
	"context"
	"time"

	"github.com/mattn/go-sqlite3"

	"stallwatch/internal/auth"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/catalog"
)

// sharesInForce selects the links that have not expired. Its first parameter is the time.
const sharesInForce = `
	SELECT token, kind, coalesce(head_report, head_run), coalesce(base_report, base_run, ''),
		concat_ws(' against ', coalesce(head.name, head_run), coalesce(base.name, base_run)), created_by, shares.created_ms, expires_ms, view
	FROM shares LEFT JOIN reports head ON head.id = head_report LEFT JOIN reports base ON base.id = base_report
	WHERE (expires_ms IS NULL OR expires_ms > ?)`

func scanShare(row scanner) (s auth.Share, err error) {
	var (
		created int64
		expires *int64
	)
	err = row.Scan(&s.Token, &s.Kind, &s.Head, &s.Base, &s.Title, &s.CreatedBy, &created, &expires, &s.View)
	s.Created = time.UnixMilli(created).UTC()
	s.Expires = optionalTime(expires)
	return s, orMissing(err, auth.ErrUnknownShare)
}

// AddShare stores a link to something that exists, and returns it with its title.
func (db *DB) AddShare(ctx context.Context, s auth.Share) (auth.Share, error) {
	columns, missing := "head_report, base_report", catalog.ErrNotFound
	if s.OfRuns() {
		columns, missing = "head_run, base_run", runs.ErrNotFound
	}
	var expires *int64
	if s.Expires != nil {
		expires = new(s.Expires.UnixMilli())
	}
	_, err := db.write.ExecContext(ctx, `INSERT INTO shares (token, kind, `+columns+`, created_by, created_ms, expires_ms, view) VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?, ?)`,
		s.Token, s.Kind, s.Head, s.Base, s.CreatedBy, s.Created.UnixMilli(), expires, s.View)
	if violates(err, sqlite3.ErrConstraintForeignKey) {
		return s, missing
	}
	if err != nil {
		return s, err
	}
	return db.Share(ctx, s.Token, s.Created)
}

// Share returns a link that is in force at a time.
func (db *DB) Share(ctx context.Context, token string, at time.Time) (auth.Share, error) {
	return scanShare(db.read.QueryRowContext(ctx, sharesInForce+` AND token = ?`, at.UnixMilli(), token))
}

// Shares lists the links in force, newest first: those that show a report or run, or all if showing is empty.
func (db *DB) Shares(ctx context.Context, showing string, offset, limit int) (shares []auth.Share, more bool, err error) {
	shares, err = queryAll(ctx, db, scanShare, sharesInForce+` AND ? IN ('', head_report, base_report, head_run, base_run) ORDER BY shares.rowid DESC LIMIT ? OFFSET ?`,
		time.Now().UnixMilli(), showing, limit+1, offset)
	return shares[:min(len(shares), limit)], len(shares) > limit, err
}

// RevokeShare removes a link.
func (db *DB) RevokeShare(ctx context.Context, token string) error {
	return db.changeOne(ctx, auth.ErrUnknownShare, `DELETE FROM shares WHERE token = ?`, token)
}
