package batching

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts/durations"
)

func distribution(t *testing.T, values ...float64) *durations.Distribution {
	var counter durations.Counter
	counter.AddAll(values)
	d, err := counter.Pack().Unpack()
	require.NoError(t, err)
	return d
}

func TestSizesBetweenTheMeasuredDurations(t *testing.T) {
	m := Measured{{4, 100}, {16, 25}, {32, 1}, {64, 0}}
	// Halfway on logarithmic axes, 8 s holds 50.
	for seconds, want := range map[float64]int{1: 90, 4: 90, 8: 45, 16: 22, 32: 1, 33: 0, 64: 0} {
		require.Equal(t, want, m.At(seconds), seconds)
	}
	require.Equal(t, []bool{true, false, true, false}, []bool{m.Has(4), m.Has(8), m.Covers(64), m.Covers(65)})
}

func TestSettingsEndWhereTheSizesDo(t *testing.T) {
	d := distribution(t, 1, 4, 9, 10, 10, 25)
	for _, sizes := range []Measured{{{4, 20}, {10, 5}}, {{4, 20}, {10, 5}, {20, 0}}} {
		e := NewEpoch(d, []float64{0, 4, 16, 32}, sizes)
		require.Equal(t, []any{[]float64{3.999999, 10}, []int{18, 4}, 2, 1}, []any{e.Bins, e.Sizes, e.Steps, e.LeftOut})
		require.InDelta(t, 100*(1-34.0/41), e.PaddingPct, 1e-9)
		require.Contains(t, e.NeMo(), "# This leaves out 1 row outside 0 to 10 s.\n")
	}
	require.Equal(t, []int{2, 1}, NewEpoch(d, []float64{0, 4, 16, 32}, Budget(10)).Sizes)
	require.Contains(t, NewEpoch(d, []float64{2, 9.5}, Budget(10)).Lhotse(), "# This leaves out 4 rows outside 2 to 9.5 s.")
	require.Nil(t, NewEpoch(d, []float64{0, 4}, Measured{{4, 0}}))
}

func TestBestEdgesHaveTheFewestSteps(t *testing.T) {
	var values []float64
	for i := range 30_000 {
		values = append(values, 0.5+float64(i*i%2900)/100)
	}
	d, sizes := distribution(t, values...), Measured{{4, 132}, {8, 59}, {16, 24}, {32, 9}}
	best := NewEpoch(d, BestEdges(d, []float64{0, 32}, 2, sizes), sizes)
	require.Zero(t, best.LeftOut)
	for middle := 0.5; middle < 30; middle += 0.5 {
		// Each bucket's last batch is rounded up.
		require.LessOrEqual(t, best.Steps, NewEpoch(d, []float64{0, middle, 29.5}, sizes).Steps+2, middle)
	}
}
