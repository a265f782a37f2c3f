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
func dropCopies(sets []*requestSet) []*requestSet {
	files := partition(sets, byFile)
	// Larger files go first. Of equal ones the shortest path does: a copy's name has "copy" or ".bak" added.
	slices.SortStableFunc(files, func(a, b []*requestSet) int {
		x, y := a[0].file, b[0].file
		return cmp.Or(cmp.Compare(y.Records, x.Records), cmp.Compare(len(x.Path), len(y.Path)))
	})

	setsOfOwner := map[facts.Owner]int{}
	for _, set := range sets {
		setsOfOwner[set.owner]++
	}
	// Hashing is slow, and a set that is alone with its labels can be no copy, unless they came from its path.
	mayBeCopy := func(set *requestSet) bool { return setsOfOwner[set.owner] > 1 || set.isLabelledByPath() }

	// Only a set that shares its owner can be part of another.
	kept := newKeptRows(slices.DeleteFunc(slices.Clone(sets), func(set *requestSet) bool { return setsOfOwner[set.owner] == 1 }))
	keptPaths := map[string]bool{}
	isCopy := map[*entry]bool{}
	for _, fileSets := range files {
		file := fileSets[0].file
		var fingerprints []fingerprint
		if slices.ContainsFunc(fileSets, mayBeCopy) {
			for _, set := range fileSets {
				fingerprints = append(fingerprints, fingerprintOf(set))
			}
		}
		if original := kept.originalOf(fileSets, fingerprints); original != nil {
			isCopy[file] = true
			file.Warn("its rows are also in %s, and were counted once", original.Path)
			continue
		}
		if keptPaths[file.Path] {
			file.Warn("is in the archive twice with different rows, and both versions count")
		}
		keptPaths[file.Path] = true
		kept.add(fileSets, fingerprints)
	}
	return slices.DeleteFunc(sets, func(set *requestSet) bool { return isCopy[set.file] })
}

// fingerprint is the same for the same rows in any order.
type fingerprint struct {
	setLabels
	hash  uint64
	timed bool
}

var rowSeed = maphash.MakeSeed()

func fingerprintOf(set *requestSet) fingerprint {
	f := fingerprint{setLabels: byLabels(set), hash: set.IDHash}
	for key := range rowKeys(set) {
		f.hash += maphash.Comparable(rowSeed, key)
		f.timed = f.timed || key.timed()
	}
	if f.timed {
		f.instance = set.Instance // the rows' own, since a merged file has no instance in its path
	}
	return f
}

// keptRows indexes the files that count, so that the next can be looked for among them.
type keptRows struct {
	byFingerprint map[fingerprint]*entry
	// probes has one row of each set that may be part of another, and isProbe has the same rows.
	// A set is looked for only among the holders of its probe, and not among thousands with the same labels.
	probes  map[*requestSet]rowKey
	isProbe map[rowKey]bool
	holders map[labelledRow][]*searchableSet
	// labelledByPath holds, by their hash alone, the timed sets that got their labels from their path.
	labelledByPath map[uint64]*entry
}

type labelledRow struct {
	setLabels
	row rowKey
}

func newKeptRows(mayBePart []*requestSet) keptRows {
	k := keptRows{
		byFingerprint:  map[fingerprint]*entry{},
		probes:         map[*requestSet]rowKey{},
		isProbe:        map[rowKey]bool{},
		holders:        map[labelledRow][]*searchableSet{},
		labelledByPath: map[uint64]*entry{},
	}
	for _, set := range mayBePart {
		var latest rowKey
		for key := range rowKeys(set) {
			if key.compare(latest) > 0 {
				latest = key
			}
		}
		if latest.timed() {
			k.probes[set] = latest
			k.isProbe[latest] = true
		}
	}
	return k
}

// add indexes one file's sets, given a fingerprint for each or for none.
func (k keptRows) add(sets []*requestSet, fingerprints []fingerprint) {
	for i, f := range fingerprints {
		set := sets[i]
		k.byFingerprint[f] = set.file
		if f.timed && set.isLabelledByPath() {
			other := k.labelledByPath[f.hash]
			if other == nil {
				k.labelledByPath[f.hash] = set.file
			} else if other != set.file && i == 0 {
				set.file.Warn("its requests have the same times as those of %s, but its path labels them differently, "+
					"so both count; remove it if it is a copy", other.Path)
			}
		}
		if f.timed && set.Len() > 1 && len(k.isProbe) > 0 {
			k.addHolder(&searchableSet{requestSet: set}, f.setLabels)
		}
	}
}

func (k keptRows) addHolder(set *searchableSet, labels setLabels) {
	for key := range rowKeys(set.requestSet) {
		if k.isProbe[key] {
			at := labelledRow{labels, key}
			k.holders[at] = append(k.holders[at], set)
		}
	}
}

// originalOf returns a kept file that has some of one file's rows, or nil unless all of them are kept.
func (k keptRows) originalOf(sets []*requestSet, fingerprints []fingerprint) *entry {
	var original *entry
	for i, f := range fingerprints {
		original = k.fileWith(sets[i], f)
		if original == nil {
			return nil
		}
	}
	return original
}

// fileWith returns a kept file that has all of a set's rows, or nil.
func (k keptRows) fileWith(set *requestSet, f fingerprint) *entry {
	if file := k.byFingerprint[f]; file != nil {
		return file
	}
	for _, other := range k.holders[labelledRow{f.setLabels, k.probes[set]}] {
		if other.contains(set) {
			return other.file
		}
	}
	return nil
}

// rowKey is the bits of a request's start, end, latency and outcome. Unlike floats, which may be NaN, they can be compared.
type rowKey [4]uint64

func (k rowKey) compare(other rowKey) int { return slices.Compare(k[:], other[:]) }

func (k rowKey) timed() bool {
	start := math.Float64frombits(k[0])
	return !math.IsNaN(start)
}

func rowKeys(set *requestSet) iter.Seq[rowKey] {
	return func(yield func(rowKey) bool) {
		for outcome, requests := range set.Requests {
			for _, r := range requests {
				key := rowKey{math.Float64bits(r.Start), math.Float64bits(r.End), math.Float64bits(r.Latency), uint64(outcome)}
				if !yield(key) {
					return
				}
			}
		}
	}
}

// searchableSet sorts its rows when it is first searched, since most sets never are.
type searchableSet struct {
	*requestSet
	sorted []rowKey
}

// contains reports whether s has all of a smaller set's rows. Only their times can show that they are the same requests.
func (s *searchableSet) contains(smaller *requestSet) bool {
	if smaller.Len() >= s.Len() {
		return false
	}
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(rowKeys(s.requestSet), rowKey.compare)
	}
	for key := range rowKeys(smaller) {
		_, found := slices.BinarySearchFunc(s.sorted, key, rowKey.compare)
		if !found || !key.timed() {
			return false
		}
	}
	return true
}
