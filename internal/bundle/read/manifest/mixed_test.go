package manifest

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMixedCutLastsUntilItsLastTrackEnds(t *testing.T) {
	for tracks, want := range map[string]float64{
		`[{"cut": {"duration": 9, "recording": {"duration": 99}}}, {"offset": 2, "cut": {"duration": 3}}]`: 9,
		`[{"cut": {"duration": 0.1}}, {"cut": {"duration": 0.2}, "offset": 0.1}]`:                          0.3,
		`[{"cut": {"tracks": [{"cut": {"duration": 2}, "offset": 1}]}, "offset": 4}]`:                      7,
		`[{"cut": {"duration": 2}, "mute": false}, {"cut": {"duration": 8}, "mute": true}]`:                2,
	} {
		require.InDelta(t, want, mixedDuration([]byte(tracks)), 0, tracks)
	}
	for _, tracks := range []string{`[]`, `12`, `["intro"]`, `[{"duration": 3}]`, `[{"cut": {"duration": 2}}, {"cut": {}}]`} {
		require.True(t, math.IsNaN(mixedDuration([]byte(tracks))), tracks)
	}
}
