package steps

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

var (
	trials    = flag.Int("trials", 200, "how many steps to simulate for each kind of noise")
	years     = flag.Int("years", 1, "how many years without a step")
	seriesOut = flag.String("series", "", "write the simulated series to this JSON file, for another detector")
)

const (
	nightNoise = 0.02
	smallest   = 0.01
	// Each series has so many nights before its step, or before its quiet year.
	settled = 60
	year    = 365
)

// A noiseKind has a standard deviation of nightNoise. freedom is that of Student's t, and 0 for normal noise.
type noiseKind struct {
	name                 string
	freedom, correlation float64
}

var noiseKinds = []noiseKind{{"normal", 0, 0}, {"heavy tails", 3, 0}, {"correlated", 0, 0.3}, {"heavy tails, correlated", 4, 0.3}, {"strongly correlated", 4, 0.6}}

func (k noiseKind) nights(random *rand.Rand, count int) []float64 {
	draw := random.NormFloat64
	if k.freedom > 0 {
		student := distuv.StudentsT{Sigma: math.Sqrt((k.freedom - 2) / k.freedom), Nu: k.freedom, Src: random}
		draw = student.Rand
	}
	values := make([]float64, count)
	last := draw()
	for i := range values {
		last = k.correlation*last + math.Sqrt(1-k.correlation*k.correlation)*draw()
		values[i] = nightNoise * last
	}
	return values
}

// falseAlarms looks every night, and counts each step that was ever shown, in either direction.
func falseAlarms(values []float64) int {
	var shown []int
	for end := settled + 1; end <= len(values); end++ {
		for _, step := range Find(values[:end], smallest).Steps {
			isKnown := slices.ContainsFunc(shown, func(at int) bool { return max(at-step.At, step.At-at) < Confirming })
			if !isKnown && step.At >= settled {
				shown = append(shown, step.At)
			}
		}
	}
	return len(shown)
}

// isFoundWithin reports whether a rise within two nights of the true one is shown on any of the first nights after it.
func isFoundWithin(values []float64, nights int) bool {
	isTrueStep := func(s Step) bool { return s.After > s.Before && max(s.At-settled, settled-s.At) <= 2 }
	for end := settled + 1; end <= settled+nights; end++ {
		if slices.ContainsFunc(Find(values[:end], smallest).Steps, isTrueStep) {
			return true
		}
	}
	return false
}

func TestNightlyUse(t *testing.T) {
	all := map[string]map[string][][]float64{}
	for i, kind := range noiseKinds {
		random := rand.New(rand.NewPCG(17, uint64(i)))
		series := map[string][][]float64{}
		var inThree, inSix, alarms float64
		for range *trials {
			values := kind.nights(random, settled+6)
			for night := settled; night < len(values); night++ {
				values[night] += math.Log(1.08)
			}
			series["stepped"] = append(series["stepped"], values)
			if isFoundWithin(values, 3) {
				inThree += 1 / float64(*trials)
			}
			if isFoundWithin(values, 6) {
				inSix += 1 / float64(*trials)
			}
		}
		for range *years {
			values := kind.nights(random, settled+year)
			series["quiet"] = append(series["quiet"], values)
			alarms += float64(falseAlarms(values)) / float64(*years)
		}
		all[kind.name] = series
		t.Logf("%-24s found in 3 nights %.1f%%, in 6 %.1f%%; %.2f false alarms a year", kind.name, 100*inThree, 100*inSix, alarms)
		if kind.correlation <= leastCorrelation {
			// The bounds allow for the chance in so few trials.
			require.Greater(t, inThree, 0.86, kind.name)
			require.LessOrEqual(t, alarms, 2.0, kind.name)
		}
	}
	if *seriesOut != "" {
		content, err := json.Marshal(all)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(*seriesOut, content, 0o600))
	}
}
