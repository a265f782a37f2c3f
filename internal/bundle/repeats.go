package bundle

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// maxRepeats is how many runs of a group get figures of their own. More are requests that were numbered as runs.
const maxRepeats = 200

// numberRepeats tells apart the runs that one instance has in one group and that no name tells apart.
// They are numbered in order of time, so that the second run of one instance goes with the second of another.
func numberRepeats(sets []*requestSet) {
	type key struct {
		setLabels
		repeat string
	}
	for _, same := range partition(sets, func(set *requestSet) key { return key{byLabels(set), set.repeat} }) {
		runs := slices.DeleteFunc(same, func(set *requestSet) bool { return !set.isWholeRun() })
		if len(runs) < 2 {
			continue
		}
		slices.SortStableFunc(runs, func(x, y *requestSet) int { return cmp.Compare(x.began(), y.began()) })
		for i, set := range runs {
			set.repeat = path.Join(set.repeat, strconv.Itoa(i+1))
		}
		warnOfDoubtfulRepeats(runs)
	}
}

// isWholeRun is false for rows that may be a part of a run, as a file for each phase or each request is.
func (s *requestSet) isWholeRun() bool {
	return s.run != nil || (s.Scenario == "" && s.Len() > 1 && label.HasStamp(s.file.Path))
}

func (s *requestSet) began() float64 {
	if s.run == nil {
		return 0
	}
	return s.run.Began
}

// warnOfDoubtfulRepeats notices runs that may be meant to be compared and not pooled, as base/P1 and head/P1 are.
func warnOfDoubtfulRepeats(runs []*requestSet) {
	first := runs[0]
	if at := slices.IndexFunc(runs, func(set *requestSet) bool { return set.place() != first.place() }); at > 0 {
		first.pooledFrom = []string{first.place(), runs[at].place()}
		slices.Sort(first.pooledFrom)
		runs[at].file.Warn("has the same deployment, scenario, load and work as %s, so they were pooled as repeats; "+
			"if they differ in something else, label them or use `stallwatch compare`", first.file.Path)
	} else if first.run != nil && !first.conditions.Demand.Stated {
		first.file.Warn("states no load, and its run was pooled with %s of the same name as repeats; if they are a sweep, label their loads",
			figure.Plural(len(runs)-1, "other"))
	}
}

// place is the set's folder, without the parts that only date or number it.
func (s *requestSet) place() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(s.path.folders), label.IsStamp), "/")
}

func byRepeat(s *requestSet) string { return s.repeat }

// splitRepeats leaves out a repeat that has only warm-up.
func splitRepeats(sets []*requestSet) [][]*requestSet {
	repeats := slices.DeleteFunc(partition(sets, byRepeat), onlyWarmup)
	slices.SortStableFunc(repeats, func(x, y []*requestSet) int { return label.Natural(x[0].repeat, y[0].repeat) })
	return repeats
}

// addRepeats corrects the figures of a group that were computed as if all its sets had run side by side.
func addRepeats(g *facts.Group, repeats [][]*requestSet) {
	runs := make([]facts.Group, len(repeats))
	for i, sets := range repeats {
		runs[i] = newRun(sets)
		if at := slices.IndexFunc(sets, func(set *requestSet) bool { return set.pooledFrom != nil }); at >= 0 {
			g.PooledFrom = sets[at].pooledFrom
		}
	}
	g.Duration = nil
	if mean := meanOver(runs, func(r *facts.Group) *float64 { return r.Duration }); mean != nil {
		g.Duration = new(*mean * float64(len(runs)))
	}
	g.TokensPerS = meanOver(runs, func(r *facts.Group) *float64 { return r.TokensPerS })
	g.RequestsPerS = meanOver(runs, func(r *facts.Group) *float64 { return r.RequestsPerS })
	g.Together = meanOver(runs, func(r *facts.Group) *float64 { return r.Together })
	// The percentiles of summaries cannot be pooled. The mean of the runs' stands in for them.
	g.ITLP99 = cmp.Or(g.ITLP99, meanOver(runs, func(r *facts.Group) *float64 { return r.ITLP99 }))
	fillPercentiles(&g.TTFT, runs, func(r *facts.Group) stats.Partial { return r.TTFT })
	fillPercentiles(&g.TPOT, runs, func(r *facts.Group) stats.Partial { return r.TPOT })
	if g.SummaryOnly {
		fillPercentiles(&g.Reported, runs, func(r *facts.Group) stats.Partial { return cmp.Or(r.Latency.Partial(), r.Reported) })
	}
	if len(runs) <= maxRepeats {
		g.Repeats = runs
	}
}

// meanOver is nil unless every run has the figure.
func meanOver(runs []facts.Group, figure func(*facts.Group) *float64) *float64 {
	sum := 0.0
	for i := range runs {
		value := figure(&runs[i])
		if value == nil {
			return nil
		}
		sum += *value
	}
	return new(sum / float64(len(runs)))
}

func fillPercentiles(pooled *stats.Partial, runs []facts.Group, of func(*facts.Group) stats.Partial) {
	pooled.P50 = cmp.Or(pooled.P50, meanOver(runs, func(r *facts.Group) *float64 { return of(r).P50 }))
	pooled.P95 = cmp.Or(pooled.P95, meanOver(runs, func(r *facts.Group) *float64 { return of(r).P95 }))
	pooled.P99 = cmp.Or(pooled.P99, meanOver(runs, func(r *facts.Group) *float64 { return of(r).P99 }))
}

// fastestAndSlowestRun returns the repeats with the lowest and the highest mean, or else such files of request rows.
// A file of one request shows only the spread between requests, so it is no run.
func fastestAndSlowestRun(sets []*requestSet) []facts.Run {
	parts := splitRepeats(sets)
	if len(parts) < 2 && sets[0].run == nil {
		parts = partition(sets, byFile)
	}
	if len(parts) < 2 {
		return nil
	}
	var runs []facts.Run
	for _, part := range parts {
		moments := stats.MomentsOf(values(part, parsed.Succeeded, latency))
		if reported := reportedLatency(part); reported.Mean != nil {
			moments = stats.Moments{N: reported.N, Mean: *reported.Mean}
		}
		if moments.N > 1 {
			runs = append(runs, facts.Run{Path: part[0].file.Path, Latency: moments})
		}
	}
	if len(runs) < 2 {
		return nil
	}
	byMean := func(x, y facts.Run) int { return cmp.Compare(x.Latency.Mean, y.Latency.Mean) }
	return []facts.Run{slices.MinFunc(runs, byMean), slices.MaxFunc(runs, byMean)}
}
