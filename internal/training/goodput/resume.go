package goodput

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sort"

	"stallwatch/internal/training/span"
)

// A run remembers the latest saves and loads, of all its ranks together: often one rank saves or loads for all.
const (
	maxSaves       = 50_000
	maxLoads       = 50_000
	maxNamesInLoad = 256
)

// save is a file that a trainer wrote. Its name is a fingerprint of its content.
type save struct {
	At   int64
	Name string
	Step int64 // the last step that it holds
}

// load is the saves that a process had loaded by its first step, which may be none.
type load struct {
	At    int64
	Names []string
	// Late is set for a load after the first step, and Incomplete if the process may have loaded more.
	Late, Incomplete bool
}

// saveLog holds saves and loads in order of time.
type saveLog struct {
	Saves []save
	Loads []load
	// Changed is set if the ranks' Resumes must be worked out again.
	Changed bool
}

// resumeKind says what a restarted attempt was seen to load.
type resumeKind uint8

const (
	resumeUnseen resumeKind = iota
	resumeFromSave
	resumeFromNothing
)

type resume struct {
	Kind resumeKind
	From save // the one that was loaded
}

// insertByTime keeps a list in order, and forgets its oldest entries beyond a limit.
func insertByTime[T any](list []T, entry T, limit int, at func(T) int64) []T {
	place := sort.Search(len(list), func(i int) bool { return at(list[i]) > at(entry) })
	list = slices.Insert(list, place, entry)
	return list[max(0, len(list)-limit):]
}

func (log *saveLog) addSave(record *span.Record) {
	entry := save{At: record.Start, Name: textAttr(record, "save"), Step: record.Step}
	if entry.Name == "" {
		return
	}
	log.Saves = insertByTime(log.Saves, entry, maxSaves, func(s save) int64 { return s.At })
	log.noteCheckpoint(entry.At)
}

// noteCheckpoint is for a save or its span. One that comes after every load changes nothing.
func (log *saveLog) noteCheckpoint(at int64) {
	if len(log.Loads) > 0 && at <= log.Loads[len(log.Loads)-1].At {
		log.Changed = true
	}
}

func (log *saveLog) addLoad(record *span.Record) {
	entry := load{At: record.Start, Late: isSet(record, "late"), Incomplete: isSet(record, "incomplete")}
	err := json.Unmarshal(record.Attr("saves"), &entry.Names)
	isTooLong := func(name string) bool { return len(name) > span.MaxName }
	if err != nil || len(entry.Names) > maxNamesInLoad || slices.ContainsFunc(entry.Names, isTooLong) {
		entry.Names = nil
		entry.Incomplete = true
	}
	log.Loads = insertByTime(log.Loads, entry, maxLoads, func(l load) int64 { return l.At })
	log.Changed = true
}

// findResumes works out what each restart loaded, and counts again the ranks for which that has changed.
func (r *Run) findResumes() error {
	log := &r.state.SaveLog
	if !log.Changed {
		return nil
	}
	log.Changed = false
	if len(log.Loads) == 0 || len(log.Saves) == 0 {
		return nil
	}
	finder := newResumeFinder(log, r.state.Ranks)
	for _, rank := range r.state.Ranks {
		resumes := map[int64]resume{}
		for i := 1; i < len(rank.Starts); i++ {
			var end int64 = plusInf
			if i+1 < len(rank.Starts) {
				end = rank.Starts[i+1]
			}
			resumes[rank.Starts[i]] = finder.find(rank.Starts[i], end)
		}
		if maps.Equal(resumes, rank.Resumes) {
			continue
		}
		rank.Resumes = resumes
		if err := r.recount(rank, nil); err != nil {
			return err
		}
	}
	return nil
}

// resumeFinder answers for many ranks, whose attempts mostly hold the same loads.
type resumeFinder struct {
	*saveLog
	byName      map[string][]int // indices of Saves, in order
	firstLoaded map[string]int   // indices of Loads
	checkpoints []int64          // the start of the last checkpoint span in each attempt of each rank, in order
	found       map[attemptInLog]resume
}

// attemptInLog is how many saves and checkpoints came before an attempt, and the range of its loads.
type attemptInLog struct{ savesBefore, checkpointsBefore, firstLoad, endLoad int }

func newResumeFinder(log *saveLog, ranks map[int]*rankAccounts) *resumeFinder {
	f := &resumeFinder{saveLog: log, byName: map[string][]int{}, firstLoaded: map[string]int{}, found: map[attemptInLog]resume{}}
	for i, s := range log.Saves {
		f.byName[s.Name] = append(f.byName[s.Name], i)
	}
	for i, l := range slices.Backward(log.Loads) {
		for _, name := range l.Names {
			f.firstLoaded[name] = i
		}
	}
	for _, rank := range ranks {
		for _, a := range rank.attempts() {
			f.checkpoints = append(f.checkpoints, a.LastSave)
		}
	}
	slices.Sort(f.checkpoints)
	return f
}

func (f *resumeFinder) find(start, end int64) resume {
	loadsBefore := func(at int64) int { return sort.Search(len(f.Loads), func(i int) bool { return f.Loads[i].At >= at }) }
	attempt := attemptInLog{firstLoad: loadsBefore(start), endLoad: loadsBefore(end)}
	attempt.savesBefore, _ = slices.BinarySearchFunc(f.Saves, start, func(s save, at int64) int { return cmp.Compare(s.At, at) })
	attempt.checkpointsBefore, _ = slices.BinarySearch(f.checkpoints, start)
	found, isKnown := f.found[attempt]
	if !isKnown {
		found = f.judge(attempt)
		f.found[attempt] = found
	}
	return found
}

// judge takes the newest save that was loaded: a trainer may also load an older one, such as its best so far.
func (f *resumeFinder) judge(attempt attemptInLog) resume {
	newest := -1
	sawAll := attempt.firstLoad < attempt.endLoad
	for _, l := range f.Loads[attempt.firstLoad:attempt.endLoad] {
		sawAll = sawAll && !l.Incomplete
		for _, name := range l.Names {
			saves := f.byName[name]
			earlier, _ := slices.BinarySearch(saves, attempt.savesBefore)
			switch {
			case earlier > 0 && !l.Late:
				newest = max(newest, saves[earlier-1])
			case earlier > 0: // it may have resumed after a warm-up, or loaded a model to test
				sawAll = false
			case len(saves) == 0 && !l.Late && f.firstLoaded[name] >= attempt.firstLoad:
				// A file that earlier attempts loaded too is a base model. A new one may be a save that we missed.
				sawAll = false
			}
		}
	}
	if newest >= 0 {
		return resume{Kind: resumeFromSave, From: f.Saves[newest]}
	}
	// A checkpoint after the last save with a name is in a format whose loads we would not see.
	if sawAll && attempt.savesBefore > 0 && f.checkpoints[attempt.checkpointsBefore-1] <= f.Saves[attempt.savesBefore-1].At {
		return resume{Kind: resumeFromNothing}
	}
	return resume{}
}
