package durations_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/facts/durations"
	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func distribution(t require.TestingT, values ...float64) *durations.Distribution {
	var halves [2]durations.Counter
	for i, value := range values {
		halves[i%2].Add(value)
	}
	halves[0].Merge(&halves[1])
	d, err := halves[0].Pack().Unpack()
	require.NoError(t, err)
	return d
}

func TestCountsAreExactRightAtAnEdge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := float64(rapid.IntRange(1, 99_999).Draw(t, "n"))
		edge := rapid.SampledFrom([]float64{n / 1000, n / 10, n * 10}).Draw(t, "edge")
		require.True(t, durations.OnGrid(edge))
		d := distribution(t, math.Nextafter(edge, 0), edge, math.Nextafter(edge, math.Inf(1)))
		require.Equal(t, []int{1, 2, 1}, []int{d.Between(0, edge).Count, d.Between(edge, durations.Longest).Count, d.At(edge)})
		require.InDelta(t, 3*edge, d.Between(0, durations.Longest).Seconds, 1e-6)
	})
	require.False(t, durations.OnGrid(1.0005))
}

func paddedTo(edge float64) float64 { return edge }

func TestPaddedIsTheMeanOverEveryShuffle(t *testing.T) {
	// In batches of two, 1, 2, 4 and 8 pair up in three ways, which pad to 20, 24 and 24 s.
	d := distribution(t, 1, 2, 4, 8)
	require.InDelta(t, (20+24+24)/3.0, d.Padded(0, 9, 0, 2), 1e-9)
	require.InDelta(t, (20+24+24)/3.0, d.Padded(0, 8, 1, 2), 1e-9)
	require.InDelta(t, 15, d.Padded(0, 9, 0, 1), 1e-9)
	require.InDelta(t, 32, d.Padded(0, 9, 0, 100), 1e-9)
	// In threes, the row that is left over is each in turn.
	require.InDelta(t, (25+26+28+20)/4.0, d.Padded(0, 9, 0, 3), 1e-9)
}

func TestBestEdgesBeatEveryOtherChoice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := distribution(t, rapid.SliceOfN(rapid.Float64Range(0.001, 0.199), 1, 12).Draw(t, "durations")...)
		best := d.BestEdges(0, 32, 2, paddedTo)
		require.Equal(t, d.Between(0, 32), d.Between(0, best[len(best)-1]))
		for middle := 1.0; middle < 20; middle++ {
			require.LessOrEqual(t, d.Padding(best), d.Padding([]float64{0, middle / 100, max(middle/100, best[len(best)-1])})+1e-12)
		}
	})
	require.Nil(t, distribution(t, 40).BestEdges(0, 32, 2, paddedTo))
}

func TestAddAllIsAdd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edge := float64(rapid.IntRange(0, 101_000).Draw(t, "ms")) / 1000
		values := append(rapid.SliceOf(rapid.Float64Range(-1, 200)).Draw(t, "values"), edge, math.Nextafter(edge, 0), math.Nextafter(edge, 999), math.NaN(), math.Inf(1))
		var each, all durations.Counter
		for _, value := range values {
			each.Add(value)
		}
		all.AddAll(values)
		require.Equal(t, each.Pack(), all.Pack())
	})
}
