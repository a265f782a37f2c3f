package bundle

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"stallwatch/internal/facts"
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

	kept, copies := keptRows{map[fingerprint]*entry{}, map[rowLabels][]*rowSet{}, map[uint64]*entry{}}, map[*entry]bool{}
	names, shared := map[string]bool{}, map[facts.Owner]int{}
	for _, p := range parts {
		shared[p.owner]++
	}
	for _, file := range files {
		// A part that is alone in its group is like no other, unless its labels come from its path.
		var prints []fingerprint
		if slices.ContainsFunc(file, func(p *part) bool { return shared[p.owner] > 1 || p.Deployment == "" || p.Scenario == "" }) {
			for _, p := range file {
				prints = append(prints, fingerprintOf(p))
			}
		}
		if original := kept.original(file, prints); original != nil {
			copies[file[0].file] = true
			file[0].file.warn("its rows are also in %s, and were counted once", original.Path)
			continue
		}
		if names[file[0].file.Path] {
			file[0].file.warn("is in the archive twice with different rows, and both versions count")
		}
		names[file[0].file.Path] = true
		kept.add(file, prints)
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return copies[p.file] })
}

type rowLabels struct {
	facts.Owner
	instance string
}

// fingerprint is the same for the same rows in any order.
type fingerprint struct {
	rowLabels
	hash  uint64
	timed bool
}

var rowSeed = maphash.MakeSeed()

func fingerprintOf(p *part) fingerprint {
	f := fingerprint{rowLabels{p.owner, p.instance}, p.IDs, false}
	for key := range keysOf(p) {
		f.hash += maphash.Comparable(rowSeed, key)
		f.timed = f.timed || key.timed()
	}
	if f.timed {
		f.instance = p.Instance // a merged file has no instance in its path
	}
	return f
}

type keptRows struct {
	whole    map[fingerprint]*entry
	byLabels map[rowLabels][]*rowSet
	// unlabelled are timed rows that got their labels from their path, by hash.
	unlabelled map[uint64]*entry
}

func (k keptRows) add(file []*part, prints []fingerprint) {
	for i, f := range prints {
		p := file[i]
		k.whole[f] = p.file
		if f.timed && (p.Deployment == "" || p.Scenario == "") {
			if twin := k.unlabelled[f.hash]; twin == nil {
				k.unlabelled[f.hash] = p.file
			} else if twin != p.file && p == file[0] {
				p.file.warn("its requests have the same times as those of %s, but its path labels them differently, so both count; remove it if it is a copy", twin.Path)
			}
		}
		if p.Len() > 1 {
			k.byLabels[f.rowLabels] = append(k.byLabels[f.rowLabels], &rowSet{part: p})
		}
	}
}

// original returns a kept file with some of these rows, if all of them are kept.
func (k keptRows) original(file []*part, prints []fingerprint) (found *entry) {
	for i, f := range prints {
		if found = k.whole[f]; found != nil {
			continue
		}
		others := k.byLabels[f.rowLabels]
		at := slices.IndexFunc(others, func(other *rowSet) bool { return other.holds(file[i]) })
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

func (k rowKey) timed() bool { return !math.IsNaN(math.Float64frombits(k[0])) }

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
		if _, found := slices.BinarySearchFunc(s.sorted, key, rowKey.compare); !found || !key.timed() {
			return false
		}
	}
	return true
}
