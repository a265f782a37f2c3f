package steps

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// shaped adds noise of up to 2% to levels, each given with its length.
func shaped(levelsAndLengths ...float64) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	var values []float64
	for pair := range slices.Chunk(levelsAndLengths, 2) {
		for range int(pair[1]) {
			values = append(values, pair[0]+0.04*(random.Float64()-0.5))
		}
	}
	return values
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct {
		values          []float64
		steps, outliers []int
	}{
		"nothing":                 {},
		"noise":                   {values: shaped(0, 200)},
		"a rise":                  {values: shaped(0, 20, 0.08, 3), steps: []int{20}},
		"a fall":                  {values: shaped(0, 20, -0.08, 50), steps: []int{20}},
		"an early rise":           {values: shaped(0, 4, 0.3, 3), steps: []int{4}},
		"not yet confirmed":       {values: shaped(0, 20, 0.2, 2), outliers: []int{20, 21}},
		"one bad night":           {values: shaped(0, 12, 0.3, 1, 0, 11), outliers: []int{12}},
		"two bad nights":          {values: shaped(0, 12, 0.3, 2, 0, 11), outliers: []int{12, 13}},
		"broken, then mended":     {values: shaped(0, 20, 0.3, 5, 0, 20), steps: []int{20, 25}},
		"a bad night, then rise":  {values: shaped(0, 20, 0.5, 1, 0, 2, 0.1, 9), steps: []int{23}, outliers: []int{20}},
		"a rise with a bad night": {values: shaped(0, 20, 0.1, 1, 0.9, 1, 0.1, 5), steps: []int{20}, outliers: []int{21}},
		"no noise":                {values: []float64{1, 1, 1, 1, 1, 1.05, 1.05, 1.05}, steps: []int{5}},
		"too small to matter":     {values: []float64{1, 1, 1, 1, 1, 1.005, 1.005, 1.005}},
	} {
		result := Find(c.values, smallest)
		var steps, outliers []int
		for _, step := range result.Steps {
			steps = append(steps, step.At)
		}
		for at := range result.Outliers {
			outliers = append(outliers, at)
		}
		require.Equal(t, c.steps, steps, name)
		require.ElementsMatch(t, c.outliers, outliers, name)
	}
}

func TestNoiseLeavesStepsOut(t *testing.T) {
	const deviationOfShaped = 0.01155
	noise := Find(shaped(0, 40, 0.5, 40), smallest).Noise
	require.InEpsilon(t, deviationOfShaped, noise.Deviation, 0.15)
	require.Equal(t, 78, noise.Freedom)
	require.False(t, Find(shaped(0, 4), smallest).Noise.IsKnown())
}

func BenchmarkFind(b *testing.B) {
	values := shaped(0, 1000, 0.1, 1000)
	for b.Loop() {
		Find(values, smallest)
	}
}
