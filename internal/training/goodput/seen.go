package goodput

import (
	"slices"
	"sort"
)

// seen is the set of a source's sequence numbers, as sorted stretches that do not touch.
type seen struct{ Stretches [][2]int64 }

// add reports whether seq is new.
func (s *seen) add(seq int64) bool {
	all := s.Stretches
	i := sort.Search(len(all), func(i int) bool { return all[i][1] >= seq-1 })
	switch {
	case i == len(all) || seq < all[i][0]-1:
		s.Stretches = slices.Insert(all, i, [2]int64{seq, seq})
	case seq < all[i][0]:
		all[i][0] = seq
	case seq <= all[i][1]:
		return false
	case i+1 < len(all) && all[i+1][0] == seq+1:
		all[i][1] = all[i+1][1]
		s.Stretches = slices.Delete(all, i+1, i+2)
	default:
		all[i][1] = seq
	}
	return true
}
