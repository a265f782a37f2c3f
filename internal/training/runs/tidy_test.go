package runs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/runs"
)

// slowDisk takes a second to save a run's accounts.
type slowDisk struct{ runs.Store }

func (d slowDisk) SaveRollup(ctx context.Context, run int64, rollup runs.Rollup) error {
	time.Sleep(time.Second)
	return d.Store.SaveRollup(ctx, run, rollup)
}

// onSlowDisk runs a test on a simulated clock, which it first sets to the present, so that no record is from the future.
func onSlowDisk(t *testing.T, test func(*testing.T, *runs.Keeper, runs.Store)) {
	present := time.Now().Round(0)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(present))
		store, _ := open(t)
		test(t, start(slowDisk{store}), store)
	})
}

func postStepsTo(t *testing.T, k *runs.Keeper, names ...string) {
	for _, name := range names {
		s := testkit.Sender{Source: name}
		s.Steps(0, 2, 0)
		reply, err := k.Post(t.Context(), name, s.Take())
		require.NoError(t, err)
		require.Equal(t, 2, reply.Accepted)
	}
}

func TestARoundOfSavesLeavesTheDiskToPostsMostOfTheTime(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, k *runs.Keeper, _ runs.Store) {
		postStepsTo(t, k, "a", "b", "c")
		began := time.Now()
		k.Tidy(t.Context())
		require.Equal(t, 3*4*time.Second, time.Since(began))
	})
}

func TestAStopInTheMiddleOfARoundSavesEveryRunWithoutResting(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, k *runs.Keeper, store runs.Store) {
		postStepsTo(t, k, "a", "b")
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan time.Time)
		go func() {
			k.Run(ctx)
			stopped <- time.Now()
		}()
		time.Sleep(32 * time.Second) // the first round rests after its first save
		postStepsTo(t, k, "late")
		asked := time.Now()
		stop()
		took := (<-stopped).Sub(asked)
		for _, name := range []string{"a", "b", "late"} {
			entry, err := store.Run(t.Context(), name)
			require.NoError(t, err)
			require.NotNil(t, entry.Headline, "%s was not saved", name)
		}
		require.Equal(t, 2*time.Second, took)
	})
}
