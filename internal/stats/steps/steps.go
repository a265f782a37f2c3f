// Package steps finds the lasting steps in a series of noisy values, as soon as three values bear one out.
//
// It reads the series in order, as if each value had just been measured, and sets the newest few against those
// since the last step. The constants were chosen by the simulation in nightly_test.go; docs/history.md has its results.
package steps

import (
	"math"
	"slices"

	"stallwatch/internal/stats"
)

const (
	// Confirming is how many values it takes to make a level.
	Confirming = 3
	// LongestWait is how many values a small step may take to show. One that needs more is not found.
	LongestWait = 12
	// levelWindow is how many values a level is measured over, and noiseWindow how many its noise is.
	levelWindow = 30
	noiseWindow = 100
	// leastForNoise is the degrees of freedom that say something of the noise.
	leastForNoise = 4

	// The correlation between one value's noise and the next's is measured, but taken to lie between these.
	leastCorrelation = 0.3
	mostCorrelation  = 0.8
	// A step is found at so many standard errors. Each later look is one more chance of a false alarm, and so asks for more.
	foundAt      = 3.35
	foundLaterAt = 4.0
	// A step is dropped if later values bring it under this.
	keptAt = 2.5
	// wildAt is how many deviations from its level make a value an outlier.
	wildAt = 4
)

// Step is a change of level. At is the index of the first value after it.
type Step struct {
	At            int
	Before, After float64
}

// Noise is the standard deviation of values around their levels, with its degrees of freedom.
type Noise struct {
	Deviation float64
	Freedom   int

	correlation float64
}

// IsKnown reports whether enough values were seen.
func (n Noise) IsKnown() bool { return n.Freedom >= leastForNoise }

// Result describes a series.
type Result struct {
	Steps []Step
	// Noise is that of the newest values.
	Noise Noise
	// Outliers are the indices of values far from their level, each with that level.
	Outliers map[int]float64
}

// Find looks for steps of at least the size smallest. A relative change needs the values' logarithms.
func Find(values []float64, smallest float64) Result {
	f := finder{values: values, smallest: smallest, starts: []int{0}}
	for end := range len(values) + 1 {
		if at := f.newStep(end); at > 0 {
			f.starts = append(f.starts, at)
		}
	}
	f.reconsider()
	result := Result{Noise: f.noise(f.starts, len(values)), Outliers: f.outliers()}
	for i := 1; i < len(f.starts); i++ {
		before, after := f.around(i)
		result.Steps = append(result.Steps, Step{At: f.starts[i], Before: median(before), After: median(after)})
	}
	return result
}

// finder holds the index at which each level starts.
type finder struct {
	values   []float64
	smallest float64
	starts   []int
}

// newStep is the place of a step that the values before end confirm, or 0.
func (f *finder) newStep(end int) int {
	start := f.starts[len(f.starts)-1]
	if end-start < 2*Confirming || !f.standsOut(start, end) {
		return 0
	}
	sides := func(at int) (before, after []float64) {
		return f.values[max(start, at-levelWindow):at], f.values[at:end]
	}
	best, bestFit := 0, 0.0
	for at := max(start+Confirming, end-LongestWait); at <= end-Confirming; at++ {
		before, after := sides(at)
		fit := math.Abs(stats.Mean(after)-stats.Mean(before)) / standardError(before, after, leastCorrelation)
		if fit > bestFit && f.lasts(before, after) {
			best, bestFit = at, fit
		}
	}
	if best == 0 {
		return 0
	}
	before, after := sides(best)
	needed := foundAt
	if len(after) > Confirming {
		needed = foundLaterAt
	}
	if f.score(before, after, f.noise(append(slices.Clip(f.starts), best), end)) < needed {
		return 0
	}
	return best
}

// standsOut is a quick test that spares most nights the full one: the newest values are all above, or all below, most earlier ones.
func (f *finder) standsOut(start, end int) bool {
	newest := f.values[end-Confirming : end]
	earlier := f.values[max(start, end-Confirming-levelWindow) : end-Confirming]
	lowest, highest := slices.Min(newest), slices.Max(newest)
	var below, above int
	for _, value := range earlier {
		if value < lowest {
			below++
		}
		if value > highest {
			above++
		}
	}
	return 3*max(below, above) >= 2*len(earlier)
}

// lasts reports whether the first and the newest values after a step have each moved a good part of its size. One or two wild values have not.
func (f *finder) lasts(before, after []float64) bool {
	const goodPart = 0.4
	was := median(before)
	size := median(after) - was
	fallsShort := func(value float64) bool { return (value-was)/size < goodPart }
	return math.Abs(size) >= f.smallest && !fallsShort(after[0]) && !slices.ContainsFunc(after[len(after)-Confirming:], fallsShort)
}

// score is a step's size in standard errors. It is lowered where few values tell the noise, much as Student's t would.
func (f *finder) score(before, after []float64, noise Noise) float64 {
	const doubt = 4.5
	if !noise.IsKnown() {
		return 0
	}
	size := math.Abs(clippedMean(after, noise.Deviation) - clippedMean(before, noise.Deviation))
	if size < f.smallest {
		return 0
	}
	return size / (noise.Deviation * standardError(before, after, noise.correlation)) / (1 + doubt/float64(noise.Freedom))
}

// standardError is that of the difference between two means, if each value has a deviation of 1 and the correlation r with the next.
func standardError(before, after []float64, r float64) float64 {
	varianceOfMean := func(values []float64) float64 {
		n := float64(len(values))
		return ((1+r)/(1-r) - 2*r*(1-math.Pow(r, n))/(n*(1-r)*(1-r))) / n
	}
	return math.Sqrt(varianceOfMean(before) + varianceOfMean(after))
}

// around gives the values on both sides of the step that starts level i.
func (f *finder) around(i int) (before, after []float64) {
	at := f.starts[i]
	return f.values[max(f.starts[i-1], at-levelWindow):at], f.values[at:min(endOf(f.starts, i, len(f.values)), at+levelWindow)]
}

// endOf is where level i ends, in a series that ends at end.
func endOf(starts []int, i, end int) int {
	if i+1 < len(starts) {
		return starts[i+1]
	}
	return end
}

// reconsider drops each step that the values since it was found do not bear out, and moves the others to where they fit best.
func (f *finder) reconsider() {
	for i := 1; i < len(f.starts); i++ {
		before, after := f.around(i)
		if f.score(before, after, f.noise(f.starts[:i+1], f.starts[i]+len(after))) < keptAt {
			f.starts = slices.Delete(f.starts, i, i+1)
			i--
			continue
		}
		was, is := median(before), median(after)
		isLikeBefore := func(value float64) bool { return math.Abs(value-was) < math.Abs(value-is) }
		for f.starts[i]+Confirming < endOf(f.starts, i, len(f.values)) && isLikeBefore(f.values[f.starts[i]]) {
			f.starts[i]++
		}
	}
}

// noise measures the newest values before end, each against the level that it belongs to.
func (f *finder) noise(starts []int, end int) Noise {
	var residuals, distances []float64
	freedom := 0
	for i := len(starts) - 1; i >= 0 && len(residuals) < noiseWindow; i-- {
		to := endOf(starts, i, end)
		values := f.values[max(starts[i], to-noiseWindow+len(residuals)):to]
		if len(values) == 0 {
			continue
		}
		middle := median(values)
		for _, value := range values {
			residuals = append(residuals, value-middle)
			distances = append(distances, math.Abs(value-middle))
		}
		freedom += len(values) - 1
	}
	if freedom == 0 {
		return Noise{}
	}
	// A wild value counts as if it lay at about three deviations.
	const clipInMedians = 4.5
	most := max(clipInMedians*median(distances), f.smallest)
	var squares, products, last float64
	for _, residual := range residuals {
		residual = min(max(residual, -most), most)
		squares += residual * residual
		products += residual * last
		last = residual
	}
	// Values that never vary would make any change infinitely sure.
	noise := Noise{Deviation: max(f.smallest/10, math.Sqrt(squares/float64(freedom))), Freedom: freedom, correlation: leastCorrelation}
	if squares > 0 {
		noise.correlation = min(max(products/squares, leastCorrelation), mostCorrelation)
	}
	return noise
}

func (f *finder) outliers() map[int]float64 {
	found := map[int]float64{}
	for i, start := range f.starts {
		end := endOf(f.starts, i, len(f.values))
		// A long level may drift, so it is taken a window at a time, from its end.
		for to := end; to > start; to -= levelWindow {
			noise := f.noise(f.starts[:i+1], min(end, max(to, start+levelWindow)))
			usual := median(f.values[max(start, to-2*levelWindow):min(end, to+levelWindow)])
			for at := max(start, to-levelWindow); at < to && noise.IsKnown(); at++ {
				if math.Abs(f.values[at]-usual) > max(wildAt*noise.Deviation, 2*f.smallest) {
					found[at] = usual
				}
			}
		}
	}
	return found
}

func median(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// clippedMean is the mean, with no value counted as further than a deviation and a half from the median.
func clippedMean(values []float64, deviation float64) float64 {
	middle, reach := median(values), 1.5*deviation
	clipped := make([]float64, len(values))
	for i, value := range values {
		clipped[i] = min(max(value, middle-reach), middle+reach)
	}
	return stats.Mean(clipped)
}
