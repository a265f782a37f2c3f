package load

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests run on synctest's clock, so their times are exact.

func work(ctx context.Context, seconds float64) (r Result) {
	r.Start = time.Now()
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	case <-ctx.Done():
		r.Err = ctx.Err()
	}
	r.End = time.Now()
	return r
}

func requests(workers, n int, seconds float64) Lane {
	return Lane{Workers: workers, LeadIn: 1, Requests: n, Send: func(ctx context.Context, _ Turn) Result { return work(ctx, seconds) }}
}

// tool loads for a time, and then works.
func tool(loading, working float64) Lane {
	return Lane{Workers: 1, Requests: 1, Once: true, StartsIdle: true, Send: func(ctx context.Context, turn Turn) Result {
		start := work(ctx, loading).Start
		turn.Connected()
		r := work(ctx, working)
		r.Start = start
		return r
	}}
}

// drive also gives the second at which each lane's measured requests started.
func drive(t *testing.T, lanes ...Lane) (outcome Outcome, starts [][]float64, err error) {
	began := time.Now()
	outcome, err = Drive(t.Context(), lanes, func(float64) {})
	if err != nil {
		outcome.CutAtTrouble()
	}
	starts = make([][]float64, len(lanes))
	for i, results := range outcome.Results {
		for _, r := range results {
			if r.Measured {
				starts[i] = append(starts[i], r.Start.Sub(began).Seconds())
			}
		}
	}
	return outcome, starts, err
}

func TestALoneInstanceGetsExactlyItsRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcome, starts, err := drive(t, requests(1, 3, 1))
		require.NoError(t, err)
		assert.Equal(t, [][]float64{{1, 2, 3}}, starts)
		assert.Len(t, outcome.Results[0], 4)
	})
}

func TestAShortScenarioGoesOnUntilTheLongOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcome, starts, err := drive(t, requests(1, 2, 1), requests(1, 2, 3.25))
		require.NoError(t, err)
		assert.Equal(t, [][]float64{{1, 2, 3, 4, 5, 6}, {3.25, 6.5}}, starts)
		assert.Len(t, outcome.Results[0], 10, "it is busy until 9.75 s")
	})
}

func TestEveryWorkerIsBusyThroughoutEachMeasuredRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := []Lane{requests(4, 9, 0.7), requests(2, 9, 1.9), requests(1, 9, 0.11)}
		outcome, starts, err := drive(t, lanes...)
		require.NoError(t, err)
		for i, results := range outcome.Results {
			assert.GreaterOrEqual(t, len(starts[i]), 9)
			for _, measured := range results {
				for j, others := range outcome.Results {
					inFlight := 0
					for _, other := range others {
						if other.Start.Before(measured.End) && !other.End.Before(measured.End) {
							inFlight++
						}
					}
					assert.True(t, !measured.Measured || inFlight == lanes[j].Workers)
				}
			}
		}
	})
}

func TestNothingIsMeasuredWhileAToolLoads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The tool works from 2.5 s to 6.25 s, and from 8.75 s on.
		outcome, starts, err := drive(t, requests(1, 5, 1), tool(2.5, 3.75))
		require.NoError(t, err)
		assert.Equal(t, [][]float64{{3, 4, 5, 9, 10}, {0}}, starts)
		assert.False(t, outcome.PartlyIdle)
	})
}

func TestAToolThatIsTooShortIsToleratedAndNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcome, starts, err := drive(t, requests(1, 2, 10), tool(1, 0.7))
		require.NoError(t, err)
		assert.Len(t, starts[0], 2)
		assert.True(t, outcome.PartlyIdle)
	})
}

func TestAToolThatNeverConnectsCountsAsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := tool(0, 0)
		silent.Send = func(ctx context.Context, _ Turn) Result { return work(ctx, 1.5) }
		outcome, starts, err := drive(t, requests(1, 2, 1), silent)
		require.NoError(t, err)
		assert.Equal(t, []float64{2, 3}, starts[0])
		assert.True(t, outcome.NeverConnected)
	})
}

func TestNothingCountsAfterAnInstanceStopsWorking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := requests(1, 50, 0)
		failing.Send = func(ctx context.Context, turn Turn) Result {
			r := work(ctx, 0.9)
			if turn.Index >= 2 {
				r.Err = errors.New("out of memory")
			}
			return r
		}
		_, starts, err := drive(t, requests(1, 50, 1), failing)
		assert.EqualError(t, err, "10 requests in a row failed, the last with: out of memory")
		assert.Equal(t, []float64{1, 2}, starts[0], "the first failure ended at 3.6 s")
	})
}
