package goodput

import "stallwatch/internal/training/span"

// LabelsWith gives the number that a record's rank and source would have, counting from 1, or 0 for one that is known.
func (r *Run) LabelsWith(record *span.Record) (ranks, sources int) {
	if r.state.Ranks[record.Rank] == nil {
		ranks = len(r.state.Ranks) + 1
	}
	if r.state.Seen[record.Source] == nil {
		sources = len(r.state.Seen) + 1
	}
	return ranks, sources
}
