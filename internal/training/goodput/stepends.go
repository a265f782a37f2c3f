package goodput

import (
	"cmp"
	"slices"
)

const sampledSteps = 64

// stepEnds holds when some of a rank's steps ended. The steps are chosen by a hash of their numbers,
// so that all ranks keep the same ones, from all over the run, in whatever order they arrive.
type stepEnds []stepEnd

type stepEnd struct {
	Hash uint64
	At   int64
}

func byHash(end stepEnd, hash uint64) int { return cmp.Compare(end.Hash, hash) }

func (ends *stepEnds) add(number, at int64) {
	const goldenRatio = 0x9e3779b97f4a7c15 // multiplying by it spreads consecutive numbers evenly
	hash := uint64(number+1) * goldenRatio
	place, found := slices.BinarySearchFunc(*ends, hash, byHash)
	switch {
	case found: // the step was done again
		(*ends)[place].At = max((*ends)[place].At, at)
	case place < sampledSteps:
		kept := (*ends)[:min(len(*ends), sampledSteps-1)]
		*ends = slices.Insert(kept, place, stepEnd{Hash: hash, At: at})
	}
}

// laterThan is by how many seconds these steps end after another rank's, on average. It is 0 if they share none.
func (ends stepEnds) laterThan(other stepEnds) float64 {
	var sum, count float64
	for _, end := range ends {
		if place, found := slices.BinarySearchFunc(other, end.Hash, byHash); found {
			sum += seconds(end.At - other[place].At)
			count++
		}
	}
	return share(sum, count)
}
