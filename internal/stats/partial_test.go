package stats_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/stats"
)

func TestPoolEqualsTheWholeSample(t *testing.T) {
	a, b := stats.Summarise([]float64{1, 2, 4}).Partial(), stats.Summarise([]float64{7, 11}).Partial()
	want, got := stats.MomentsOf([]float64{1, 2, 4, 7, 11}), stats.Pool([]stats.Partial{a, b})
	require.Equal(t, want.N, got.N)
	require.InDelta(t, want.Mean, *got.Mean, 1e-12)
	require.InDelta(t, want.Variance, *got.Variance, 1e-12)
	require.Nil(t, got.P95)

	b.Variance = nil
	require.Zero(t, stats.Pool([]stats.Partial{a, b}).Moments())
	require.Zero(t, stats.Pool([]stats.Partial{a, {N: 3}}))
}
