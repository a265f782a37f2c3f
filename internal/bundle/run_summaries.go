package bundle

import (
	"cmp"
	"math"
	"path"
	"slices"
	"sort"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/stats"
)

// Rows and summary of one run differ by rounding, or by a last chunk that one of them leaves out.
const (
	byRounding  = 1e-9
	byLastChunk = 1e-3
)

// joinSummaries leaves out each run that only tells again of another: a summary beside its rows, a sweep's
// summary, a console's block. The other gets what it lacks. A tool's names for its files come first, then the figures.
func joinSummaries(runs []*requestSet) {
	runs = counting(runs)
	leaveOutWholeOfPhases(runs)
	joinByName(counting(runs))
	var originals []*requestSet
	for _, set := range counting(runs) {
		if !set.tellsAgain() {
			originals = append(originals, set)
		}
	}
	index := newRunIndex(originals)
	for _, set := range counting(runs) {
		for _, other := range index.near(set) {
			if other.leftOut == "" && other.file != set.file && isSameRun(other, set) {
				other.absorb(set)
				break
			}
		}
	}
}

func (s *requestSet) tellsAgain() bool { return s.run.IsRestated || s.run.IsRounded }

// absorb takes the place of another account of the same run.
func (s *requestSet) absorb(other *requestSet) {
	other.leftOut = "it tells of the same run as " + s.file.Path
	if !s.isSummaryOnly() && s.run.Summary == nil && other.run.Summary != nil {
		s.run.AttachSummary(other.run.Summary, other.file.Path)
	}
	s.run.Demand = cmp.Or(s.run.Demand, other.run.Demand)
	s.run.Work = s.run.Work.Or(other.run.Work)
	s.run.Began = cmp.Or(s.run.Began, other.run.Began)
	s.run.Repeat = cmp.Or(s.run.Repeat, other.run.Repeat)
}

// leaveOutWholeOfPhases drops a summary over several phases where the phases are there one by one, and gives each its load.
func leaveOutWholeOfPhases(runs []*requestSet) {
	wholeIn := map[string]*requestSet{}
	for _, set := range runs {
		if len(set.run.PhaseDemands) > 1 {
			wholeIn[path.Dir(set.file.Path)] = set
		}
	}
	for _, set := range runs {
		if set.run.Phase == "" {
			continue
		}
		folder := path.Dir(set.file.Path)
		// A phase's own export is in phases/NAME.
		if whole := cmp.Or(wholeIn[folder], wholeIn[path.Join(folder, "../..")]); whole != nil && whole != set {
			whole.leftOut = "it pools phases that count one by one"
			set.run.Demand = cmp.Or(set.run.Demand, whole.run.PhaseDemands[set.run.Phase])
			set.run.Work = set.run.Work.Or(facts.Work{Model: whole.run.Work.Model})
		}
	}
}

// joinByName gives each summary to the closest of the runs in the file of rows that is named after it.
func joinByName(runs []*requestSet) {
	byStem := map[string][]*requestSet{}
	for _, set := range runs {
		if set.run.Split && !set.isSummaryOnly() {
			byStem[set.run.Stem] = append(byStem[set.run.Stem], set)
		}
	}
	for _, summary := range runs {
		candidates := byStem[summary.run.Stem]
		if !summary.run.Split || !summary.isSummaryOnly() || candidates == nil {
			continue
		}
		// NaN is the least of all floats, so the mismatch is negated and the greatest is taken.
		closest := slices.MaxFunc(candidates, func(a, b *requestSet) int {
			return cmp.Compare(-latencyMismatch(a, summary), -latencyMismatch(b, summary))
		})
		closest.absorb(summary)
		closest.hasNamedSummary = true
	}
}

// latencyMismatch is how far the mean latencies of two runs are apart, or NaN.
func latencyMismatch(a, b *requestSet) float64 {
	return stats.RelativeError(a.run.MeanLatency(), b.run.MeanLatency())
}

// isSameRun reports whether again, which has as many successes, is another account of the original.
func isSameRun(original, again *requestSet) bool {
	// Most pairs are two plain summaries, so that is ruled out before any path is parsed.
	if !again.tellsAgain() && (!again.isSummaryOnly() || original.isSummaryOnly() || original.run.Split != again.run.Split) {
		return false
	}
	here := label.PNumber(label.Deployment(original.file.Path))
	there := label.PNumber(label.Deployment(again.file.Path))
	inSameFolder := path.Dir(original.file.Path) == path.Dir(again.file.Path)
	mismatch := latencyMismatch(original, again)
	switch {
	case again.tellsAgain():
		return (here == there || here == "" || there == "") && agree(original, again)
	case !again.run.Split: // a run that was saved twice, with and without its rows
		return inSameFolder && original.run.Summary != nil && figuresOfSummary(original.run.Summary) == figuresOfSummary(again.run.Summary)
	case original.hasNamedSummary:
		return false
	}
	// The further apart two files are, the closer their means must be.
	return (inSameFolder && mismatch < byLastChunk) || (here == there && mismatch < byRounding)
}

// agree reports whether two runs have the same mean latency and duration, as far as both give them.
func agree(a, b *requestSet) bool {
	const printedDuration = 0.006 // a console has two decimals
	tolerance := byLastChunk
	if a.run.Summary != nil && !b.run.IsRounded && a.run.Summary.Latency.Mean != nil {
		tolerance = byRounding
	}
	latencyA, latencyB := a.statedLatency(), b.statedLatency()
	if stats.RelativeError(latencyA, latencyB) > tolerance {
		return false
	}
	hasLatencies := !math.IsNaN(latencyA + latencyB)
	if a.duration() == nil || b.duration() == nil || (hasLatencies && !b.run.IsRounded) {
		return hasLatencies
	}
	return math.Abs(*a.duration()-*b.duration()) < printedDuration
}

// statedLatency is the summary's mean, else that of the rows, else NaN.
func (s *requestSet) statedLatency() float64 {
	if s.run.Summary != nil && s.run.Summary.Latency.Mean != nil {
		return *s.run.Summary.Latency.Mean
	}
	return s.run.MeanLatency()
}

// runIndex finds runs by their number of successes and by a figure, which is a mean latency or a duration.
type runIndex map[int][]indexedRun

type indexedRun struct {
	figure float64
	set    *requestSet
}

func (s *requestSet) tellingFigures() []float64 {
	figures := []float64{s.statedLatency(), s.run.MeanLatency()}
	if s.duration() != nil {
		figures = append(figures, *s.duration())
	}
	return slices.DeleteFunc(slices.Compact(figures), math.IsNaN)
}

func newRunIndex(runs []*requestSet) runIndex {
	index := runIndex{}
	for _, set := range runs {
		completed := set.run.Counts().Completed
		for _, figure := range set.tellingFigures() {
			index[completed] = append(index[completed], indexedRun{figure, set})
		}
	}
	for _, list := range index {
		slices.SortStableFunc(list, func(a, b indexedRun) int { return cmp.Compare(a.figure, b.figure) })
	}
	return index
}

// near returns the runs with as many successes and about the same mean latency or duration, the closest first.
func (index runIndex) near(set *requestSet) []*requestSet {
	if !set.isSummaryOnly() && !set.tellsAgain() {
		return nil
	}
	const mostOnEachSide = 32 // keeps thousands of like runs from each being set against all the others
	list := index[set.run.Counts().Completed]
	var found []*requestSet
	for _, figure := range set.tellingFigures() {
		at := sort.Search(len(list), func(i int) bool { return list[i].figure >= figure })
		for step := range mostOnEachSide {
			for _, i := range []int{at + step, at - step - 1} {
				if i >= 0 && i < len(list) {
					found = append(found, list[i].set)
				}
			}
		}
	}
	return found
}
