package goodput

import "slices"

const maxBins = 300

// series gathers values over steps or time in bins whose width doubles as it grows.
type series struct {
	Shift uint8 // a bin is 1<<Shift wide
	Bins  []bin // sorted
}

type bin struct {
	Index, Count  int64
	Sum, Min, Max float64
}

func (b *bin) merge(other bin) {
	b.Count += other.Count
	b.Sum += other.Sum
	b.Min = min(b.Min, other.Min)
	b.Max = max(b.Max, other.Max)
}

// add counts a value, or with a sign of -1 takes it out of the count and the sum.
func (s *series) add(x int64, value float64, sign int64) {
	one := bin{Index: x >> s.Shift, Count: sign, Sum: float64(sign) * value, Min: value, Max: value}
	at, found := s.find(one.Index)
	if found {
		s.Bins[at].merge(one)
		return
	}
	s.Bins = slices.Insert(s.Bins, at, one)
	for len(s.Bins) > maxBins {
		*s = s.widened(s.Shift + 1)
	}
}

// find tries the last bin first, since values mostly arrive in order.
func (s *series) find(index int64) (int, bool) {
	if last := len(s.Bins) - 1; last >= 0 && s.Bins[last].Index == index {
		return last, true
	}
	return slices.BinarySearchFunc(s.Bins, index, func(b bin, index int64) int { return int(b.Index - index) })
}

func (s *series) widened(shift uint8) series {
	wide := series{Shift: shift}
	for _, b := range s.Bins {
		b.Index >>= shift - s.Shift
		if last := len(wide.Bins) - 1; last >= 0 && wide.Bins[last].Index == b.Index {
			wide.Bins[last].merge(b)
		} else {
			wide.Bins = append(wide.Bins, b)
		}
	}
	return wide
}

func (s *series) total() bin {
	if len(s.Bins) == 0 {
		return bin{}
	}
	all := s.Bins[0]
	for _, b := range s.Bins[1:] {
		all.merge(b)
	}
	return all
}
