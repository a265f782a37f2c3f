package bundle

import (
	"cmp"
	"path"
	"slices"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/stats"
)

// joinSummaries attaches each summary whose rows are in the bundle to those rows, and leaves it out.
// The names that a tool gives its files come first; else the figures must show which rows are its.
func joinSummaries(sets []*requestSet) []*requestSet {
	index := rowsIndex{byStem: map[string][]*requestSet{}, byCompleted: map[int][]*requestSet{}, joinedByName: map[*requestSet]bool{}}
	for _, set := range sets {
		if !set.isSummaryOnly() {
			index.add(set)
		}
	}
	sets = slices.DeleteFunc(sets, func(set *requestSet) bool { return set.isSummaryOnly() && index.joinByName(set) })
	return slices.DeleteFunc(sets, func(set *requestSet) bool { return set.isSummaryOnly() && index.joinByFigures(set) })
}

// rowsIndex holds the runs that have rows.
type rowsIndex struct {
	byStem       map[string][]*requestSet
	byCompleted  map[int][]*requestSet
	joinedByName map[*requestSet]bool
}

func (index rowsIndex) add(rows *requestSet) {
	if rows.run.Split {
		index.byStem[rows.run.Stem] = append(index.byStem[rows.run.Stem], rows)
	}
	completed := rows.run.Counts().Completed
	index.byCompleted[completed] = append(index.byCompleted[completed], rows)
}

// latencyMismatch is how far the mean latency of some rows is from a summary's, or NaN.
func latencyMismatch(rows, summary *requestSet) float64 {
	return stats.RelativeError(rows.run.MeanLatency(), summary.run.MeanLatency())
}

// joinByName attaches a summary to the closest of the runs in the file that is named after it, if there is one.
func (index rowsIndex) joinByName(summary *requestSet) bool {
	candidates := index.byStem[summary.run.Stem]
	if !summary.run.Split || candidates == nil {
		return false
	}
	// NaN is the least of all floats, so the mismatch is negated and the greatest is taken.
	closest := slices.MaxFunc(candidates, func(a, b *requestSet) int {
		return cmp.Compare(-latencyMismatch(a, summary), -latencyMismatch(b, summary))
	})
	closest.run.AttachSummary(summary.run.Summary, summary.file.Path)
	index.joinedByName[closest] = true
	return true
}

// joinByFigures reports whether another file has the rows of a summary, and attaches it if they lack one.
func (index rowsIndex) joinByFigures(summary *requestSet) bool {
	for _, rows := range index.byCompleted[summary.run.Counts().Completed] {
		if rows.file == summary.file || rows.run.Split != summary.run.Split {
			continue
		}
		if !rows.run.Split && repeatsSummary(rows, summary) {
			return true
		}
		if rows.run.Split && !index.joinedByName[rows] && fitsSummary(rows, summary) {
			rows.run.AttachSummary(summary.run.Summary, summary.file.Path)
			return true
		}
	}
	return false
}

func inSameFolder(a, b *requestSet) bool { return path.Dir(a.file.Path) == path.Dir(b.file.Path) }

// repeatsSummary finds a run that was saved twice, with and without its rows.
func repeatsSummary(rows, summary *requestSet) bool {
	return inSameFolder(rows, summary) && rows.run.Summary != nil &&
		figuresOfSummary(rows.run.Summary) == figuresOfSummary(summary.run.Summary)
}

// fitsSummary asks more of the means of two files the further apart they are.
func fitsSummary(rows, summary *requestSet) bool {
	// Rows and summary of one run differ by rounding, or by a last chunk that one of them leaves out.
	const rounding, lastChunk = 1e-9, 1e-3
	mismatch := latencyMismatch(rows, summary)
	if inSameFolder(rows, summary) && mismatch < lastChunk {
		return true
	}
	return label.PNumber(rows.owner.Deployment) == label.PNumber(summary.owner.Deployment) && mismatch < rounding
}
