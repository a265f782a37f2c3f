package logtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/logtime"
)

func TestFind(t *testing.T) {
	want := float64(time.Date(2026, 12, 31, 23, 59, 58, 0, time.UTC).Unix())
	for text, fraction := range map[string]float64{
		"(pid=4211) INFO 12-31 23:59:58 x": 0, "2026-12-31T23:59:58.25Z": 0.25, "2026/12/31 23:59:58.500, 3 %": 0.5,
		"[2026-12-31 23:59:58,125]": 0.125, "I1231 23:59:58.750000 x": 0.75, " 20261231   23:59:58 ": 0, "[1798761598.5] x": 0.5,
	} {
		// The requests ran just after the new year.
		require.InDelta(t, want+fraction, logtime.Find([]byte(text)).Near(want+3600), 1e-6, text)
	}
	require.False(t, logtime.Find([]byte("25/50 [00:49<00:49]")).Known())
}
