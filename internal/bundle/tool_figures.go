package bundle

import (
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

func (s *requestSet) isSummaryOnly() bool { return s.run != nil && s.run.Rows == nil }

// isUncounted reports whether the set is a summary that does not say how many requests it describes.
func (s *requestSet) isUncounted() bool { return s.isSummaryOnly() && s.run.Summary.Uncounted }

func (s *requestSet) hasSuccess() bool {
	return countRequests(s.alone()).Completed > 0 || s.isUncounted()
}

// fromTools gives a group the figures that only benchmark tools record.
func fromTools(sets []*requestSet) facts.FromTools {
	t := facts.FromTools{SummaryOnly: slices.ContainsFunc(sets, (*requestSet).isSummaryOnly), Reported: reportedLatency(sets)}
	if slices.ContainsFunc(sets, func(set *requestSet) bool { return set.run == nil }) {
		return t // a figure of some of the requests would pass for that of all
	}
	t.TTFT = ttft.over(sets)
	t.TPOT = tpot.over(sets)
	t.TokensPerS = tokensPerS(sets)
	if len(sets) == 1 && sets[0].run.Summary != nil {
		t.Duration = sets[0].run.Summary.Duration
	}
	return t
}

// reportedLatency is the latency of sets some of which have only a summary. Of others it is zero.
func reportedLatency(sets []*requestSet) stats.Partial {
	if !slices.ContainsFunc(sets, (*requestSet).isSummaryOnly) {
		return stats.Partial{}
	}
	return pool(sets, func(set *requestSet) stats.Partial {
		if set.isSummaryOnly() {
			return set.run.Summary.Latency
		}
		return stats.Summarise(values(set.alone(), parsed.Succeeded, latency)).Partial()
	})
}

// pool joins the figures of the sets that had a success.
func pool(sets []*requestSet, figuresOf func(*requestSet) stats.Partial) stats.Partial {
	var samples []stats.Partial
	for _, set := range sets {
		if set.hasSuccess() {
			samples = append(samples, figuresOf(set))
		}
	}
	return stats.Pool(samples)
}

// tokensPerS adds the runs up: those of one group are its instances, which work side by side.
func tokensPerS(sets []*requestSet) *float64 {
	sum := 0.0
	for _, set := range sets {
		rate := set.run.TokensPerS()
		if rate != nil {
			sum += *rate
		} else if set.hasSuccess() {
			return nil
		}
	}
	if sum == 0 {
		return nil
	}
	return &sum
}

// tokenTime says where a run has one of its token times.
type tokenTime struct {
	inRows    func(*parsed.Run) []float64
	inSummary func(*parsed.Summary) stats.Partial
}

var (
	ttft = tokenTime{
		inRows:    func(r *parsed.Run) []float64 { return r.TTFT },
		inSummary: func(s *parsed.Summary) stats.Partial { return s.TTFT },
	}
	tpot = tokenTime{
		inRows:    func(r *parsed.Run) []float64 { return r.TPOT },
		inSummary: func(s *parsed.Summary) stats.Partial { return s.TPOT },
	}
)

// over takes the time from the rows where they have it, and else from the summaries.
func (t tokenTime) over(sets []*requestSet) stats.Partial {
	lacksRows := func(set *requestSet) bool { return set.hasSuccess() && len(t.inRows(set.run)) == 0 }
	if slices.ContainsFunc(sets, lacksRows) {
		return pool(sets, func(set *requestSet) stats.Partial {
			if lacksRows(set) && set.run.Summary != nil {
				return t.inSummary(set.run.Summary)
			}
			return stats.Summarise(t.inRows(set.run)).Partial()
		})
	}
	var all []float64
	for _, set := range sets {
		all = append(all, t.inRows(set.run)...)
	}
	return stats.Summarise(all).Partial()
}
