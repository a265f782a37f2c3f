package goodput

import (
	"slices"
	"sort"
)

// seqSet is the sequence numbers that a source has sent, as sorted ranges of first and last with gaps between them.
type seqSet struct{ Stretches [][2]int64 }

// add reports whether seq is new.
func (s *seqSet) add(seq int64) bool {
	const first, last = 0, 1
	ranges := s.Stretches
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i][last] >= seq-1 })
	switch {
	case i == len(ranges) || seq < ranges[i][first]-1: // it touches no range
		s.Stretches = slices.Insert(ranges, i, [2]int64{seq, seq})
	case seq < ranges[i][first]:
		ranges[i][first] = seq
	case seq <= ranges[i][last]:
		return false
	case i+1 < len(ranges) && ranges[i+1][first] == seq+1: // it closes a gap
		ranges[i][last] = ranges[i+1][last]
		s.Stretches = slices.Delete(ranges, i+1, i+2)
	default:
		ranges[i][last] = seq
	}
	return true
}
