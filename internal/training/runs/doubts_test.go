package runs_test

import (
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/goodput"
)

func TestARecordFromTheFutureCostsNoGoodput(t *testing.T) {
	store, _ := open(t)
	k, s := start(store), testkit.Sender{Source: "a"}
	s.Steps(1, 10, 0)
	post(t, k, s.Take())
	s.Event("note", 73*365*86_400, "")
	stray := s.Take()
	require.Contains(t, post(t, k, stray).Rejected[0].Message, "ahead of the server's")

	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	_, err = store.AppendBatch(t.Context(), "r", time.Now(), packer.EncodeAll(stray, nil)) // as release 0.1.0 did
	require.NoError(t, err)
	got := read(t, start(store))
	require.Equal(t, []any{1.0, "clock"}, []any{got.Goodput, got.Findings[0].Kind})
}

func TestARunThatIsDeletedWhileLiveSaysSoAndCountsRightAfterARestart(t *testing.T) {
	store, _ := open(t)
	k, s, restarted := start(store), testkit.Sender{Source: "a"}, testkit.Sender{Source: "b"}
	s.Event("job_start", 0, "")
	s.Steps(1, 10, 0)
	post(t, k, s.Take())
	require.NoError(t, k.Delete(t.Context(), "r"))
	k = start(store)
	s.Steps(11, 20, 10)
	post(t, k, s.Take())
	restarted.Event("job_start", 40, "")
	restarted.Steps(31, 5, 40)
	post(t, k, restarted.Take())
	for _, got := range []*goodput.Summary{read(t, k), read(t, start(store))} {
		require.Equal(t, []any{int64(25), 1.0, 1, "deleted_while_live"}, []any{got.StepCount, got.AvgStepS, got.Restarts, got.Findings[0].Kind})
	}
}

func TestADeletionIsRememberedOnlyWhileItsJobMayPost(t *testing.T) {
	store, _ := open(t)
	k, s := start(store), testkit.Sender{Source: "a"}
	isRemembered := func(after time.Duration) bool {
		found, err := store.WasDeleted(t.Context(), "r", time.Now().Add(after))
		require.NoError(t, err)
		return found
	}
	s.Steps(1, 10, 0)
	post(t, k, s.Take())
	require.NoError(t, k.Delete(t.Context(), "r"))
	require.True(t, isRemembered(time.Minute))
	require.False(t, isRemembered(2*time.Hour))

	s.Steps(11, 10, 10)
	s.Event("job_end", 20, `{"exit_code": 0}`)
	post(t, k, s.Take())
	require.NoError(t, k.Delete(t.Context(), "r"))
	require.False(t, isRemembered(0), "its job had ended")
}
