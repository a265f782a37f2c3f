package runs_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"stallwatch/db"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
)

func open(t *testing.T) (*db.DB, string) {
	path := filepath.Join(t.TempDir(), "s.db")
	store, err := db.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store, path
}

// start is a server's start: nothing of an earlier Keeper is left but what it stored.
func start(store runs.Store) *runs.Keeper { return runs.New(store, slog.New(slog.DiscardHandler)) }

func post(t *testing.T, k *runs.Keeper, body []byte) span.Reply {
	reply, err := k.Post(t.Context(), "r", body)
	require.NoError(t, err)
	return reply
}

func read(t *testing.T, k *runs.Keeper) *goodput.Summary {
	run, err := k.Read(t.Context(), "r", false)
	require.NoError(t, err)
	return run.Summary
}

func TestACrashLosesNothingAndRepeatsNothing(t *testing.T) {
	store, _ := open(t)
	k, s := start(store), testkit.Sender{Source: "a"}
	s.Event("job_start", 0, "")
	s.Train(0, 1000, 0, 0.02)
	saved := s.Take()
	post(t, k, saved)
	k.Tidy(t.Context())
	s.Train(1000, 100, 1000, 0.02)
	unsaved := s.Take()
	post(t, k, unsaved)
	before := read(t, k)

	k = start(store)
	require.Equal(t, before, read(t, k))
	reply := post(t, k, bytes.Join([][]byte{saved, unsaved}, nil))
	require.Equal(t, []int{0, 8801}, []int{reply.Accepted, reply.Duplicates})

	s.Event("job_start", 1200, "") // this reaches back into windows that are only on disk
	s.Train(100, 1, 1200, 0.02)
	post(t, k, s.Take())
	after := read(t, k)
	require.Equal(t, []int64{101, 1000}, []int64{after.StepCount, after.LostSteps})
	require.InEpsilon(t, 101*4096, *after.TokensPerS*after.StepTimeS, 1e-9)
}

func TestAccountsAreRebuiltFromTheRecords(t *testing.T) {
	for _, change := range []string{"version = 0", "content = x'00'"} {
		store, path := open(t)
		k, s := start(store), testkit.Sender{Source: "a"}
		s.Train(0, 500, 0, 0.02)
		post(t, k, s.Take())
		k.Tidy(t.Context())
		direct, err := sql.Open("sqlite3", path)
		require.NoError(t, err)
		_, err = direct.ExecContext(t.Context(), "UPDATE run_rollups SET "+change+"; UPDATE run_windows SET content = x'00'")
		require.NoError(t, errors.Join(err, direct.Close()))
		require.Equal(t, read(t, k), read(t, start(store)), change)
	}
}

// fullDisk refuses batches while it is full.
type fullDisk struct {
	runs.Store
	full bool
}

func (d *fullDisk) AppendBatch(ctx context.Context, name string, now time.Time, batch []byte) (runs.Entry, error) {
	if d.full {
		return runs.Entry{}, errors.New("the disk is full")
	}
	return d.Store.AppendBatch(ctx, name, now, batch)
}

func TestARefusedPostIsNoDuplicateLater(t *testing.T) {
	store, _ := open(t)
	disk, s := &fullDisk{Store: store}, testkit.Sender{Source: "a"}
	k := start(disk)
	s.Steps(0, 2, 0)
	post(t, k, s.Take())
	s.Steps(2, 3, 2)
	body := s.Take()
	disk.full = true
	_, err := k.Post(t.Context(), "r", body)
	require.ErrorContains(t, err, "full")
	require.EqualValues(t, 2, read(t, k).StepCount)
	disk.full = false
	require.Equal(t, 3, post(t, k, body).Accepted)
}

func TestSilenceEndsWithContact(t *testing.T) {
	store, _ := open(t)
	k, s, now := start(store), testkit.Sender{Source: "a"}, time.Now()
	k.Now = func() time.Time { return now }
	listed := func() goodput.Status {
		entries, _, err := k.List(t.Context(), runs.Query{Limit: 1})
		require.NoError(t, err)
		return entries[0].Headline.Status
	}
	s.Steps(0, 2, 0)
	post(t, k, s.Take())
	require.Equal(t, goodput.Running, listed())
	now = now.Add(5 * time.Minute)
	k.Tidy(t.Context())
	require.Equal(t, goodput.Silent, listed())
	require.Equal(t, goodput.Silent, read(t, k).Status)
	post(t, k, nil)
	require.Equal(t, goodput.Running, listed())
	got := read(t, k)
	require.Equal(t, []any{goodput.Running, 0, 2.0}, []any{got.Status, got.Restarts, got.WallTimeS})
}

func TestManySendersAndReadersAtOnce(t *testing.T) {
	store, _ := open(t)
	k := start(store)
	var group errgroup.Group
	for rank := range 8 {
		group.Go(func() error {
			s := testkit.Sender{Source: strconv.Itoa(rank), Rank: rank}
			for i := range 5 {
				s.Steps(100*i, 100, float64(100*i))
				_, posting := k.Post(t.Context(), "r", s.Take())
				_, reading := k.Read(t.Context(), "r", true)
				if k.Tidy(t.Context()); posting != nil || reading != nil {
					return errors.Join(posting, reading)
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	got := read(t, start(store))
	require.Len(t, got.Ranks, 8)
	for _, rank := range got.Ranks {
		require.EqualValues(t, 500, rank.StepCount)
	}
}
