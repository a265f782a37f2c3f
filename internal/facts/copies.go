package facts

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"stallwatch/internal/owner"
)

// dropCopies leaves out each file all of whose rows stand in a file that is kept:
// a second copy, a phase that was also merged into one file, or a backup taken mid-run.
func dropCopies(parts []*part) []*part {
	files := partition(parts, byFile)
	// Of equal files the shortest path is kept: a copy's name has "copy" or ".bak" added.
	slices.SortStableFunc(files, func(a, b []*part) int {
		x, y := a[0].file, b[0].file
		return cmp.Or(cmp.Compare(y.Records, x.Records), cmp.Compare(len(x.Path), len(y.Path)))
	})

	kept, copies := keptRows{map[fingerprint]*entry{}, map[rowLabels][]*rowSet{}}, map[*entry]bool{}
	for _, file := range files {
		if original := kept.original(file); original != nil {
			copies[file[0].file] = true
			file[0].file.warn("its rows are also in %s, and were counted once", original.Path)
		} else {
			kept.add(file)
		}
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return copies[p.file] })
}

type rowLabels struct {
	owner.Owner
	instance string // the rows' own, since a merged file has no instance in its path
}

// fingerprint is the same for the same rows in any order.
type fingerprint struct {
	rowLabels
	hash uint64
}

var rowSeed = maphash.MakeSeed()

func fingerprintOf(p *part) fingerprint {
	f := fingerprint{rowLabels{p.owner, p.Instance}, p.IDs}
	for key := range keysOf(p) {
		f.hash += maphash.Comparable(rowSeed, key)
	}
	return f
}

type keptRows struct {
	whole    map[fingerprint]*entry
	byLabels map[rowLabels][]*rowSet
}

func (k keptRows) add(file []*part) {
	for _, p := range file {
		f := fingerprintOf(p)
		k.whole[f] = p.file
		if p.Len() > 1 {
			k.byLabels[f.rowLabels] = append(k.byLabels[f.rowLabels], &rowSet{part: p})
		}
	}
}

// original returns a kept file with some of these rows, if all of them are kept.
func (k keptRows) original(file []*part) (found *entry) {
	for _, p := range file {
		f := fingerprintOf(p)
		if found = k.whole[f]; found != nil {
			continue
		}
		others := k.byLabels[f.rowLabels]
		at := slices.IndexFunc(others, func(other *rowSet) bool { return other.holds(p) })
		if at < 0 {
			return nil
		}
		found = others[at].file
	}
	return found
}

// rowKey is a request in a form that can be compared, since NaN cannot.
type rowKey [4]uint64

func (k rowKey) compare(other rowKey) int { return slices.Compare(k[:], other[:]) }

func keysOf(p *part) iter.Seq[rowKey] {
	return func(yield func(rowKey) bool) {
		for outcome, requests := range p.Requests {
			for _, r := range requests {
				if !yield(rowKey{math.Float64bits(r.Start), math.Float64bits(r.End), math.Float64bits(r.Latency), uint64(outcome)}) {
					return
				}
			}
		}
	}
}

// rowSet is a part that can be searched. Most never are, so it is sorted on demand.
type rowSet struct {
	*part
	sorted []rowKey
}

// holds reports whether s has all of a smaller part's rows. Only their times can
// show that they are the same requests.
func (s *rowSet) holds(smaller *part) bool {
	if smaller.Len() >= s.Len() {
		return false
	}
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(keysOf(s.part), rowKey.compare)
	}
	for key := range keysOf(smaller) {
		if _, found := slices.BinarySearchFunc(s.sorted, key, rowKey.compare); !found || math.IsNaN(math.Float64frombits(key[0])) {
			return false
		}
	}
	return true
}
