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
	s.Steps(11, 20, 10)
	post(t, k, s.Take())
	restarted.Event("job_start", 40, "")
	restarted.Steps(31, 5, 40)
	post(t, k, restarted.Take())
	for _, got := range []*goodput.Summary{read(t, k), read(t, start(store))} {
		require.Equal(t, []any{int64(25), 1.0, 1, "deleted_while_live"}, []any{got.StepCount, got.AvgStepS, got.Restarts, got.Findings[0].Kind})
	}
}
