package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// RatioInterval is the 95% interval of head's mean over base's: a Welch interval
// on the logarithm, with its degrees of freedom capped by the smaller sample.
// There is none where a side has under two values or neither has any spread.
func RatioInterval(base, head Moments) (low, high float64, ok bool) {
	if min(base.N, head.N) < 2 || base.Mean <= 0 || head.Mean <= 0 {
		return 0, 0, false
	}
	nb, nh := float64(base.N), float64(head.N)
	// These are the variances of the logarithms of the two means.
	u := base.Variance / (nb * base.Mean * base.Mean)
	v := head.Variance / (nh * head.Mean * head.Mean)
	welchDF := (u + v) * (u + v) / (u*u/(nb-1) + v*v/(nh-1))
	df := min(welchDF, 2*(min(nb, nh)-1))
	if math.IsNaN(df) || df <= 0 {
		return 0, 0, false
	}
	reach := distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(0.975) * math.Sqrt(u+v)
	ratio := head.Mean / base.Mean
	low, high = ratio*math.Exp(-reach), ratio*math.Exp(reach)
	return low, high, Finite(high) != nil
}

// RunInterval is the 95% interval of the ratio of two single runs, where the logarithms of runs
// have a standard deviation that was measured with so many degrees of freedom.
func RunInterval(ratio, deviation float64, freedom int) (low, high float64) {
	reach := distuv.StudentsT{Sigma: 1, Nu: float64(freedom)}.Quantile(0.975) * deviation * math.Sqrt2
	return ratio * math.Exp(-reach), ratio * math.Exp(reach)
}

// Finite returns x, or nil if JSON could not hold it.
func Finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// Divide returns a / b, or nil if either is unknown or b is 0.
func Divide(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return Finite(*a / *b)
}

// RelativeError is how far got is from want, as a share of want.
func RelativeError(got, want float64) float64 { return math.Abs(got/want - 1) }
