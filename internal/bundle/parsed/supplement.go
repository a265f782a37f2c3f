package parsed

import (
	"cmp"

	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

// Supplement is what a file adds to a run that another file has. It is no run of its own.
type Supplement struct {
	// Stem is that of the run.
	Stem string
	facts.Conditions
	// Only the percentiles of these are set.
	Latency, TTFT, TPOT, ITL stats.Partial
}

// AddTo fills what the run lacks.
func (s *Supplement) AddTo(run *Run) {
	run.Demand = cmp.Or(run.Demand, s.Demand)
	run.Work = run.Work.Or(s.Work)
	if run.Summary == nil {
		return
	}
	fillPercentiles(&run.Summary.Latency, s.Latency)
	fillPercentiles(&run.Summary.TTFT, s.TTFT)
	fillPercentiles(&run.Summary.TPOT, s.TPOT)
	run.Summary.ITLP99 = cmp.Or(run.Summary.ITLP99, s.ITL.P99)
}

func fillPercentiles(into *stats.Partial, from stats.Partial) {
	into.P50 = cmp.Or(into.P50, from.P50)
	into.P95 = cmp.Or(into.P95, from.P95)
	into.P99 = cmp.Or(into.P99, from.P99)
}
