package goodput

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"stallwatch/internal/stats"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func smallWindows(t *testing.T, size int) {
	before := windowSize
	windowSize = size
	t.Cleanup(func() { windowSize = before })
}

// anyRecords are crowded into 200 ns, so that they overlap, tie and straddle restarts in every way.
func anyRecords(t *rapid.T) []span.Record {
	rarely := rapid.SampledFrom([]bool{false, false, false, false, true})
	records := make([]span.Record, rapid.IntRange(1, 90).Draw(t, "count"))
	for i := range records {
		r := span.Record{Source: "s", Seq: int64(i), HasStep: true, Step: rapid.Int64Range(0, 12).Draw(t, "step")}
		r.Start = int64(rapid.Uint16().Draw(t, "start")) * 37 % 200
		r.End = r.Start + rapid.SampledFrom([]int64{0, 1, 2, 3, 5, 8, 13, 90}).Draw(t, "length")
		switch r.Name = rapid.SampledFrom([]string{Step, "a", Step, "job_start", Step, "b", Checkpoint, Step, Eval, "tokens", "resumed"}).Draw(t, "name"); r.Name {
		case "job_start", "resumed":
			r.Kind, r.End = span.Event, r.Start
		case "tokens":
			r.Kind, r.End = span.Metric, r.Start
		case "a", "b":
			r.Kind, r.Recorded = span.Phase, rarely.Draw(t, "recorded")
		default:
			r.Kind, r.Failed, r.Background, r.Counted = span.Span, rarely.Draw(t, "failed"), rarely.Draw(t, "background"), rarely.Draw(t, "counted")
		}
		records[i] = r
	}
	return records
}

func TestAnyRecordsInAnyOrderMatchTheReference(t *testing.T) {
	smallWindows(t, 4)
	rapid.Check(t, func(t *rapid.T) {
		records := anyRecords(t)
		run, fresh := New(), 0
		for _, r := range rapid.Permutation(slices.Concat(records, records[:len(records)/2])).Draw(t, "order") {
			isNew, err := run.Add(&r)
			require.NoError(t, err)
			if isNew {
				fresh++
			}
			if rapid.IntRange(0, 9).Draw(t, "restore") == 9 {
				snapshot, err := run.Snapshot()
				require.NoError(t, err)
				run, err = Restore(snapshot, run.windows)
				require.NoError(t, err)
			}
		}
		require.Equal(t, len(records), fresh)
		got, err := run.Summary()
		require.NoError(t, err)
		want := account(records)
		require.Equal(t, want.kept, got.StepCount)
		for name := range want.breakdown {
			require.Contains(t, got.Breakdown, name)
		}
		for name, s := range got.Breakdown {
			require.InDelta(t, want.breakdown[name], s*1e9, 1e-6, name)
		}
		require.Len(t, got.Phases, len(want.phases))
		for _, p := range got.Phases {
			each := want.phases[p.Name]
			require.Len(t, each, int(p.Count), p.Name)
			require.InDelta(t, floats.Sum(each), p.TotalS*1e9, 1e-6, p.Name)
			require.InDelta(t, stats.Summarise(each).P95, p.P95S*1e9, 1e-6, p.Name)
		}
	})
}
