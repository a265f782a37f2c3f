package db

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/upload/catalog"
)

func open(t *testing.T, path string) *DB {
	db, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// The driver ignores options that it does not know, so they are read back.
func TestConnectionOptionsApply(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "odd ?#% name.db"))
	for pragma, want := range map[string]string{"journal_mode": "wal", "foreign_keys": "1", "synchronous": "2", "busy_timeout": "5000"} {
		var got string
		require.NoError(t, db.write.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got))
		require.Equal(t, want, got, pragma)
	}
	_, err := db.read.ExecContext(t.Context(), "DELETE FROM reports")
	require.ErrorContains(t, err, "readonly")
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	_, err := open(t, path).write.ExecContext(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	require.NoError(t, err)
	_, err = Open(t.Context(), path)
	require.ErrorContains(t, err, "a newer Stallwatch")
}

func TestOnlyACrashCountsAsAnAttempt(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "s.db"))
	_, err := db.Enqueue(t.Context(), catalog.Entry{ID: "a", Hash: "a"})
	require.NoError(t, err)
	for _, step := range []struct {
		attempts int
		orderly  bool
	}{{0, true}, {0, false}, {1, false}, {2, true}, {0, true}} {
		entry, err := db.Claim(t.Context())
		require.NoError(t, err)
		require.Equal(t, step.attempts, entry.Attempts)
		_, err = db.Claim(t.Context())
		require.ErrorIs(t, err, catalog.ErrNotFound)
		require.NoError(t, db.CountAttempt(t.Context(), "a"))
		require.NoError(t, db.Requeue(t.Context(), step.orderly))
	}
}

func TestAMigrationIsAppliedAfterALaterOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	_, err := open(t, path).write.ExecContext(t.Context(), "DROP TABLE shares; DROP TABLE sessions; DROP TABLE tokens; DELETE FROM goose_db_version WHERE version_id = 3")
	require.NoError(t, err)
	_, err = open(t, path).read.ExecContext(t.Context(), "SELECT count(*) FROM tokens")
	require.NoError(t, err)
}

func TestLabelsAreStoredWithTheirFactsOrNotAtAll(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "s.db"))
	_, err := db.Enqueue(t.Context(), catalog.Entry{ID: "a", Hash: "a", About: catalog.About{Name: "a"}})
	require.NoError(t, err)
	finish := func(revision int, path string) error {
		labels := []filelabel.Label{{Path: path}}
		read := &facts.Analysis{Facts: facts.Facts{Settings: facts.Settings{Labels: labels}}}
		return db.Finish(t.Context(), "a", catalog.Result{Analysis: read, Labelling: catalog.Labelling{Revision: revision, Labels: labels}})
	}
	require.NoError(t, finish(0, "first"))
	require.ErrorIs(t, finish(0, "read before the first was stored"), catalog.ErrRelabelled)
	_, err = db.write.ExecContext(t.Context(), "CREATE TRIGGER last_step BEFORE UPDATE OF verdict ON reports BEGIN SELECT raise(ABORT, 'cut off'); END")
	require.NoError(t, err)
	require.ErrorContains(t, finish(1, "second"), "cut off")

	labelling, err := db.Labelling(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, catalog.Labelling{Revision: 1, Labels: []filelabel.Label{{Path: "first"}}}, labelling)
	stored, err := db.Facts(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, labelling.Labels, stored.Settings.Labels)
}
