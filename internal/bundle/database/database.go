// Package database opens the SQLite files of a bundle, which anyone may have crafted.
package database

import (
	"bytes"
	"database/sql"
	"net/url"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

const (
	driver = "sqlite3-untrusted"
	// A crafted file can make one value huge. It can also make one query endless, so each needs a deadline.
	maxValue = 1 << 20
)

func init() {
	sql.Register(driver, &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		c.SetLimit(sqlite3.SQLITE_LIMIT_LENGTH, maxValue)
		c.SetLimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
		_, err := c.Exec("PRAGMA trusted_schema = off; PRAGMA cell_size_check = on", nil)
		return err
	}})
}

// IsSQLite reports whether a file that starts with magic is a database.
func IsSQLite(magic []byte) bool { return bytes.HasPrefix(magic, []byte("SQLite format 3\x00")) }

// Open opens a database for reading, and leaves no file beside it.
func Open(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return sql.Open(driver, "file:"+(&url.URL{Path: path}).EscapedPath()+"?mode=ro&immutable=1")
}
