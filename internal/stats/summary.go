// Package stats holds the arithmetic behind a report's figures.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Moments describe a sample well enough to compare it with another.
type Moments struct {
	N        int     `json:"n"`
	Mean     float64 `json:"mean"`
	Variance float64 `json:"variance"` // the sample variance; 0 below two values
}

// MomentsOf summarises values. Equal values have exactly their own mean and no variance.
func MomentsOf(values []float64) Moments {
	if len(values) == 0 {
		return Moments{}
	}
	mean, squares := Mean(values), 0.0
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return Moments{N: len(values), Mean: mean, Variance: squares / float64(max(1, len(values)-1))}
}

// Mean is that of one value or more.
func Mean(values []float64) float64 {
	if !slices.ContainsFunc(values, func(v float64) bool { return v != values[0] }) {
		return values[0]
	}
	return floats.SumCompensated(values) / float64(len(values))
}

// Summary is a sample's moments and exact percentiles.
type Summary struct {
	Moments
	Min float64 `json:"min"`
	P5  float64 `json:"p5"`
	P25 float64 `json:"p25"`
	P50 float64 `json:"p50"`
	P75 float64 `json:"p75"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// Summarise reorders values and describes them. It returns nil for none.
func Summarise(values []float64) *Summary {
	if len(values) == 0 {
		return nil
	}
	// Only the values on either side of each percentile need to be in their sorted places.
	var ranks []int
	for _, q := range [...]float64{0, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1} {
		rank := int(q * float64(len(values)-1))
		ranks = append(ranks, rank, min(rank+1, len(values)-1))
	}
	slices.Sort(ranks)
	placeRanks(values, ranks)
	at := func(q float64) float64 { return quantile(values, q) }
	return &Summary{
		Moments: MomentsOf(values),
		Min:     at(0), P5: at(0.05), P25: at(0.25), P50: at(0.5), P75: at(0.75), P95: at(0.95), P99: at(0.99), Max: at(1),
	}
}

// quantile interpolates linearly between the closest ranks of sorted values, as
// NumPy does by default. Neither of gonum's estimators is that one.
func quantile(sorted []float64, q float64) float64 {
	rank, share := math.Modf(q * float64(len(sorted)-1))
	below := sorted[int(rank)]
	if share == 0 {
		return below
	}
	return below + share*(sorted[int(rank)+1]-below)
}
