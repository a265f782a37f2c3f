package goodput

import (
	"encoding/json"

	"stallwatch/internal/training/span"
)

func (s *seqSet) count() (count int64) {
	for _, stretch := range s.Stretches {
		count += stretch[1] - stretch[0] + 1
	}
	return count
}

// Received counts the records of each source.
func (r *Run) Received() map[string]int64 {
	counts := map[string]int64{}
	for source, seen := range r.state.Seen {
		counts[source] = seen.count()
	}
	return counts
}

// addTally notes how many records of each source an agent had when its command ended.
func (s *state) addTally(record *span.Record) {
	const most = 1 << 16 // sources in a run
	var counts map[string]int64
	if json.Unmarshal(record.Attr("sources"), &counts) != nil || len(s.Tally)+len(counts) > most {
		return
	}
	if s.Tally == nil {
		s.Tally = map[string]int64{}
	}
	for source, count := range counts {
		s.Tally[source] = max(s.Tally[source], min(count, 1e12)) // bounded, so that an absurd one cannot overflow
	}
}

// missing is how many of those have not arrived. It shows a loss even where the agent had no room to count it.
func (s *state) missing() (count int64) {
	if s.WasDeleted { // which has its own finding
		return 0
	}
	for source, sent := range s.Tally {
		if seen := s.Seen[source]; seen != nil {
			sent -= seen.count()
		}
		count += max(0, sent)
	}
	return count
}
