package stats

// Partial is as much as is known of a sample: another tool's summary gives only some figures.
type Partial struct {
	N        int      `json:"n"`
	Mean     *float64 `json:"mean"`
	Variance *float64 `json:"variance"` // the sample variance
	P50      *float64 `json:"p50"`
	P95      *float64 `json:"p95"`
	P99      *float64 `json:"p99"`
}

// Partial gives a summary's figures. Those of a nil summary are all unknown.
func (s *Summary) Partial() Partial {
	if s == nil {
		return Partial{}
	}
	return Partial{N: s.N, Mean: &s.Mean, Variance: &s.Variance, P50: &s.P50, P95: &s.P95, P99: &s.P99}
}

// Moments are those of the sample, or zero if any is unknown. RatioInterval then gives none.
func (p Partial) Moments() Moments {
	if p.N == 0 || p.Mean == nil || p.Variance == nil {
		return Moments{}
	}
	return Moments{N: p.N, Mean: *p.Mean, Variance: *p.Variance}
}

// Pool describes several samples as one. It has no percentiles, since those cannot be computed from theirs.
func Pool(samples []Partial) Partial {
	if len(samples) == 1 {
		return samples[0]
	}
	var pool Partial
	var sum, squares float64
	for _, s := range samples {
		if s.N == 0 || s.Mean == nil {
			return Partial{}
		}
		pool.N += s.N
		sum += float64(s.N) * *s.Mean
	}
	pool.Mean = Finite(sum / float64(pool.N))
	for _, s := range samples {
		if s.Variance == nil || pool.Mean == nil {
			return pool
		}
		off := *s.Mean - *pool.Mean
		within := float64(s.N-1) * *s.Variance
		between := float64(s.N) * off * off
		squares += within + between
	}
	if pool.N > 1 {
		pool.Variance = Finite(squares / float64(pool.N-1))
	}
	return pool
}
