package bundle

import (
	"cmp"
	"math"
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
func fromTools(sets []*requestSet, together *float64) facts.FromTools {
	t := facts.FromTools{SummaryOnly: slices.ContainsFunc(sets, (*requestSet).isSummaryOnly), Reported: reportedLatency(sets)}
	if slices.ContainsFunc(sets, func(set *requestSet) bool { return set.run == nil }) {
		return t // a figure of some of the requests would pass for that of all
	}
	t.TTFT = ttft.over(sets)
	t.TPOT = tpot.over(sets)
	t.Duration = duration(sets, together)
	t.TokensPerS = rate(sets, together, (*parsed.Run).TokensPerS)
	t.RequestsPerS = rate(sets, together, func(run *parsed.Run) *float64 { return summaryOf(run).RequestsPerS })
	t.ITLP99 = itlP99(sets)
	t.FailuresUnknown = slices.ContainsFunc(sets, func(set *requestSet) bool { return set.isSummaryOnly() && set.run.Summary.FailuresUnknown })
	if !slices.ContainsFunc(sets, func(set *requestSet) bool { return summaryOf(set.run).ClientQueueMean == nil }) {
		t.ClientQueueMean = new(weightedMean(sets, func(set *requestSet) float64 { return *set.run.Summary.ClientQueueMean }))
	}
	return t
}

// summaryOf is empty for a run that has none.
func summaryOf(run *parsed.Run) *parsed.Summary { return cmp.Or(run.Summary, &parsed.Summary{}) }

// duration is the length of the set's run as its tool gives it, or nil.
func (s *requestSet) duration() *float64 {
	if s.run == nil {
		return nil
	}
	return summaryOf(s.run).Duration
}

// itlP99 is the tool's own figure for one run, and for several that of all their gaps.
func itlP99(sets []*requestSet) *float64 {
	if stated := summaryOf(sets[0].run).ITLP99; len(sets) == 1 && stated != nil {
		return stated
	}
	all := stats.Histogram{}
	for _, set := range sets {
		if len(set.run.Gaps) == 0 && set.hasSuccess() {
			return nil
		}
		all.Merge(set.run.Gaps)
	}
	if len(all) == 0 {
		return nil
	}
	return new(all.Quantile(0.99))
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

// Instances that overlapped by this much are taken to have run side by side, as are those whose times are unknown.
const sideBySide = 0.8

// duration is how long any of a run's instances was at work.
func duration(sets []*requestSet, together *float64) *float64 {
	var sum, longest float64
	for _, set := range sets {
		if set.duration() == nil {
			return nil
		}
		sum += *set.duration()
		longest = max(longest, *set.duration())
	}
	if together == nil || *together >= sideBySide {
		return &longest
	}
	saved := *together * (sum - longest)
	return new(sum - saved)
}

// rate adds up the rates of a run's instances. Where they did not run side by side, it is their work over the time that it took.
func rate(sets []*requestSet, together *float64, rateOf func(*parsed.Run) *float64) *float64 {
	var sum, work float64
	for _, set := range sets {
		own := rateOf(set.run)
		if own == nil && set.hasSuccess() {
			return nil
		}
		if own != nil {
			sum += *own
			work += *own * *cmp.Or(set.duration(), new(math.NaN()))
		}
	}
	switch {
	case sum == 0:
		return nil
	case together == nil || *together >= sideBySide:
		return &sum
	}
	return stats.Divide(&work, duration(sets, together))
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
