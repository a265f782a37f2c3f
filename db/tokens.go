package db

import (
	"context"
	"database/sql"
	"time"

	"github.com/mattn/go-sqlite3"

	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
)

const tokensInForce = `SELECT name, role, created_ms, used_ms FROM tokens WHERE revoked_ms IS NULL`

func scanToken(row scanner) (t auth.Token, err error) {
	var (
		role    []byte
		created int64
		used    *int64
	)
	if err := row.Scan(&t.Name, &role, &created, &used); err != nil {
		return t, orMissing(err, auth.ErrUnknownToken)
	}
	t.Created = time.UnixMilli(created).UTC()
	t.Used = optionalTime(used)
	err = t.Role.UnmarshalText(role)
	return t, err
}

// AddToken implements auth.Store.
func (db *DB) AddToken(ctx context.Context, t auth.Token, hash []byte) error {
	_, err := db.write.ExecContext(ctx, `INSERT INTO tokens (hash, name, role, created_ms) VALUES (?, ?, ?, ?)`, hash, t.Name, t.Role.String(), t.Created.UnixMilli())
	if violates(err, sqlite3.ErrConstraintUnique) {
		return fault.InField("name", "there is a token named %q; revoke it, or choose another name", t.Name)
	}
	return err
}

// TokenByHash implements auth.Store.
func (db *DB) TokenByHash(ctx context.Context, hash []byte) (auth.Token, error) {
	return scanToken(db.read.QueryRowContext(ctx, tokensInForce+` AND hash = ?`, hash))
}

// MarkTokenUsed implements auth.Store.
func (db *DB) MarkTokenUsed(ctx context.Context, name string, at time.Time) error {
	_, err := db.write.ExecContext(ctx, `UPDATE tokens SET used_ms = ? WHERE name = ? AND revoked_ms IS NULL`, at.UnixMilli(), name)
	return err
}

// HadTokens implements auth.Store.
func (db *DB) HadTokens(ctx context.Context) (had bool, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM tokens)`).Scan(&had)
	return had, err
}

// Tokens lists the tokens in force, by name.
func (db *DB) Tokens(ctx context.Context) ([]auth.Token, error) {
	return queryAll(ctx, db, scanToken, tokensInForce+` ORDER BY name`)
}

// RevokeToken ends a token, and with it its sessions.
func (db *DB) RevokeToken(ctx context.Context, name string) error {
	return db.changeOne(ctx, auth.ErrUnknownToken, `UPDATE tokens SET revoked_ms = ? WHERE name = ? AND revoked_ms IS NULL`, time.Now().UnixMilli(), name)
}

// AddSession implements auth.Store. It also clears out the sessions that have expired.
func (db *DB) AddSession(ctx context.Context, hash, tokenHash []byte, now, expires time.Time) error {
	if _, err := db.TokenByHash(ctx, tokenHash); err != nil {
		return err
	}
	return db.transaction(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE expires_ms <= ?`, now.UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO sessions VALUES (?, ?, ?)`, hash, tokenHash, expires.UnixMilli())
		return err
	})
}

// TokenBySession implements auth.Store.
func (db *DB) TokenBySession(ctx context.Context, hash []byte, now time.Time) (auth.Token, error) {
	return scanToken(db.read.QueryRowContext(ctx, tokensInForce+` AND hash = (SELECT token_hash FROM sessions s WHERE s.hash = ? AND expires_ms > ?)`, hash, now.UnixMilli()))
}

// DeleteSession implements auth.Store.
func (db *DB) DeleteSession(ctx context.Context, hash []byte) error {
	_, err := db.write.ExecContext(ctx, `DELETE FROM sessions WHERE hash = ?`, hash)
	return err
}
