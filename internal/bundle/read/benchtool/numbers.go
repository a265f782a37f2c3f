package benchtool

import (
	"math"
	"strconv"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

const millisecond = 1e-3

// isMeasured is false for NaN, and for the 0 or -1 that tools write for what they did not measure.
func isMeasured(x float64) bool { return x > 0 && x <= parsed.MaxValue }

// positive is x if it was measured, and else NaN.
func positive(x float64) float64 {
	if isMeasured(x) {
		return x
	}
	return math.NaN()
}

// orNil is x if it was measured, and else nil.
func orNil(x float64) *float64 { return stats.Finite(positive(x)) }

// orZero is x if it was measured, and else 0.
func orZero(x float64) float64 {
	if isMeasured(x) {
		return x
	}
	return 0
}

// count is x as a number of requests, or 0 if it cannot be one.
func count(x float64) int { return int(math.Round(orZero(x))) }

// statistics are a tool's figures for one quantity, in its own unit. What they lack is NaN.
type statistics struct {
	mean, deviation, p50, p95, p99 float64
	// isSampleDeviation says that the tool divided by n-1, as pandas does, and not by n, as NumPy does.
	isSampleDeviation bool
}

// inSeconds converts the figures of n requests, given the length of their unit.
func (s statistics) inSeconds(n int, unit float64) stats.Partial {
	p := stats.Partial{N: n, Mean: orNil(s.mean * unit), P50: orNil(s.p50 * unit), P95: orNil(s.p95 * unit), P99: orNil(s.p99 * unit)}
	if n < 2 || p.Mean == nil {
		return p
	}
	deviation := positive(s.deviation * unit)
	variance := deviation * deviation
	if !s.isSampleDeviation {
		variance *= float64(n) / float64(n-1)
	}
	p.Variance = stats.Finite(variance)
	return p
}

// parseNumber gives NaN for a text that is no number.
func parseNumber(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}
