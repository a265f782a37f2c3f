package oncall_test

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/db"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/oncall"
	"stallwatch/internal/training/runs"
)

func TestEachChangeIsAnnouncedOnce(t *testing.T) {
	store, err := db.Open(t.Context(), filepath.Join(t.TempDir(), "s.db"))
	require.NoError(t, err)
	defer store.Close()
	var now time.Time
	var watcher *oncall.Watcher
	restartServer := func() {
		log := slog.New(slog.DiscardHandler)
		keeper := runs.New(store, log)
		keeper.Now = func() time.Time { return now }
		watcher = &oncall.Watcher{Runs: keeper, Store: store, Wake: func() {}, Origin: "http://stallwatch.test", After: time.Minute, Log: log}
	}
	s, other := &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "b", Rank: 1}
	// lookAt posts what is new, and returns the alerts that follow.
	lookAt := func(seconds int64) (texts string) {
		now = time.Unix(testkit.Epoch+seconds, 0)
		if lines := append(s.Take(), other.Take()...); len(lines) > 0 {
			_, err := watcher.Runs.Post(t.Context(), "a/b", lines)
			require.NoError(t, err)
		}
		require.NoError(t, watcher.Look(t.Context()))
		alerts, err := store.WaitingAlerts(t.Context())
		require.NoError(t, err)
		for _, a := range alerts {
			require.Equal(t, "http://stallwatch.test/runs/a%2Fb", a.URL)
			require.NoError(t, store.RemoveAlert(t.Context(), a.ID))
			texts += a.Event + ": " + a.Text
		}
		return texts
	}
	const stuck = `{"rank":0,"where":"f (a.py:1)"}`

	restartServer()
	s.Event("job_start", 0, "")
	s.Steps(1, 10, 0)
	s.Overdue(10, 30, stuck)
	require.Empty(t, lookAt(30), "it has not been stalled for long enough")
	s.Overdue(10, 100, stuck)
	require.Equal(t, "stalled: Run “a/b” has made no progress for 90.0 s. Rank 0 is in f (a.py:1). Its goodput is 10%.", lookAt(100))
	restartServer()
	require.Empty(t, lookAt(101))
	s.Overdue(10, 200, stuck)
	require.Empty(t, lookAt(200))
	s.Overdue(10, 210, "")
	require.Regexp(t, "^recovered: .* no longer stalled", lookAt(210))

	restartServer()
	require.Empty(t, lookAt(300), "it was the server that was away")
	require.Regexp(t, "^silent: ", lookAt(360))
	s.Event("job_end", 370, `{"exit_code":137}`)
	require.Regexp(t, "^failed: [^:]*killed by SIGKILL[^:]*$", lookAt(370))
	other.Event("job_start", 0, "")
	other.Event("job_end", 380, `{"exit_code":1}`)
	require.Empty(t, lookAt(380), "the same failure, from another host")

	s.Event("job_start", 400, "")
	s.Event("job_end", 410, `{"exit_code":2}`)
	s.Event("job_start", 411, "")
	require.Regexp(t, "^failed: .*was started again. Rank 0 exited with status 2.*recovered: .*no longer silent", lookAt(411))
	restartServer()
	require.Empty(t, lookAt(412))
}
