package stats_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"stallwatch/internal/stats"
	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func TestPercentilesInterpolate(t *testing.T) {
	s := stats.Summarise([]float64{2, 1})
	require.InDeltaSlice(t, []float64{1, 1.5, 1.95, 1.99, 2}, []float64{s.Min, s.P50, s.P95, s.P99, s.Max}, 1e-12)
	require.Nil(t, stats.Summarise(nil))
}

func TestPercentilesAreThoseOfASort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func(i int) float64{
		"spread": func(int) float64 { return random.ExpFloat64() }, "equal": func(int) float64 { return 0.1 },
		"few values": func(int) float64 { return float64(random.IntN(5)) }, "rising": func(i int) float64 { return float64(i) },
		"a sawtooth": func(i int) float64 { return -float64(i % 500) },
	} {
		for _, n := range []int{1, 255, 256, 1001, 20_000} {
			values := make([]float64, n)
			for i := range values {
				values[i] = draw(i)
			}
			sorted := slices.Sorted(slices.Values(values))
			s := stats.Summarise(values)
			for q, got := range map[float64]float64{0: s.Min, 0.05: s.P5, 0.25: s.P25, 0.5: s.P50, 0.75: s.P75, 0.95: s.P95, 0.99: s.P99, 1: s.Max} {
				rank, share := math.Modf(q * float64(n-1))
				require.InDelta(t, (1-share)*sorted[int(rank)]+share*sorted[min(int(rank)+1, n-1)], got, 1e-9, "%s, %d, %v", name, n, q)
			}
			if mean, variance := stat.MeanVariance(sorted, nil); n > 1 {
				require.InDeltaSlice(t, []float64{mean, variance}, []float64{s.Mean, s.Variance}, 1e-9*max(1, variance))
			}
		}
	}
}

func BenchmarkPercentiles(b *testing.B) {
	values := make([]float64, 50_000)
	for i := range values {
		values[i] = rand.ExpFloat64()
	}
	for name, do := range map[string]func([]float64){"summarise": func(v []float64) { stats.Summarise(v) }, "sort": slices.Sort[[]float64]} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do(slices.Clone(values))
			}
		})
	}
}

func TestRatioInterval(t *testing.T) {
	low, high, ok := stats.RatioInterval(stats.MomentsOf([]float64{10, 12, 11}), stats.MomentsOf([]float64{9, 15, 11, 20, 12, 10, 14, 13}))
	require.True(t, ok)
	require.InDeltaSlice(t, []float64{0.876015, 1.594372}, []float64{low, high}, 1e-6)

	for _, sides := range [][2][]float64{{{1}, {1, 2}}, {{0.1, 0.1, 0.1}, {3.3, 3.3, 3.3}}, {{0, 0}, {1, 2}}} {
		_, _, ok := stats.RatioInterval(stats.MomentsOf(sides[0]), stats.MomentsOf(sides[1]))
		require.False(t, ok, sides)
	}
}

func TestTheIntervalCoversTheTrueRatio(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(n int, scale float64) stats.Moments {
		values := make([]float64, n)
		for i := range values {
			values[i] = scale * math.Exp(0.2*random.NormFloat64())
		}
		return stats.MomentsOf(values)
	}
	for _, n := range []int{2, 5, 50} {
		covered := 0
		for range 2000 {
			if low, high, _ := stats.RatioInterval(draw(n, 1), draw(n, 1.3)); low <= 1.3 && 1.3 <= high {
				covered++
			}
		}
		require.InDelta(t, 0.96, float64(covered)/2000, 0.025, "%d a side", n)
	}
}

func TestUnionAgreesWithCountingInstants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans []stats.Span[int64]
		covered := map[int64]bool{}
		for range rapid.IntRange(0, 12).Draw(t, "spans") {
			start := rapid.Int64Range(0, 60).Draw(t, "start")
			spans = append(spans, stats.Span[int64]{Start: start, End: start + rapid.Int64Range(0, 9).Draw(t, "length")})
			for at := start; at < spans[len(spans)-1].End; at++ {
				covered[at] = true
			}
		}
		cover := stats.Union(slices.Clone(spans))
		require.EqualValues(t, len(covered), cover.Length())
		at := rapid.Int64Range(0, 70).Draw(t, "probe")
		require.Equal(t, slices.ContainsFunc(spans, func(s stats.Span[int64]) bool { return s.Start <= at+1 && at <= s.End }), cover.Touches(at, at+1))
	})
}
