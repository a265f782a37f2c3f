package bundle

import (
	"cmp"
	"fmt"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts/label"
)

// setsOfRuns makes a set of each run of a benchmark tool that counts. It is a group of its own,
// which it shares only with the runs of other instances. rows are the sets that came from request rows.
func setsOfRuns(entries []*entry, settings bundleSettings, rows []*requestSet) []*requestSet {
	var sets []*requestSet
	for _, e := range entries {
		for _, run := range e.Runs {
			sets = append(sets, &requestSet{
				Series:   cmp.Or(run.Rows, &parsed.Series{}),
				file:     e,
				owner:    settings.defaultOwner(e.Path),
				instance: label.Instance(e.Path),
				run:      run,
			})
		}
	}
	sets = dropRepeatedRuns(joinSummaries(sets))
	numberRuns(sets, rows)
	for _, set := range sets {
		if onlyWarmup(set.alone()) {
			set.run.Note("no request completed or is known to have failed, so the run is not listed")
		}
		for _, note := range set.run.Notes {
			if len(set.file.Runs) > 1 {
				note = set.owner.Scenario + ": " + note
			}
			set.file.Warn("%s", note)
		}
	}
	return sets
}

// runFigures are the same only for one and the same run. Those that a run lacks are 0.
type runFigures struct {
	parsed.Counts
	duration, latency, ttft float64
	rowHash                 uint64
}

func figuresOfSummary(s *parsed.Summary) runFigures {
	orZero := func(x *float64) float64 {
		if x == nil {
			return 0
		}
		return *x
	}
	return runFigures{Counts: s.Counts, duration: orZero(s.Duration), latency: orZero(s.Latency.Mean), ttft: orZero(s.TTFT.Mean)}
}

// figuresOfRun also says whether they can tell the run from another. Mere counts cannot.
func figuresOfRun(set *requestSet) (figures runFigures, telling bool) {
	hasSuccessRows := len(set.Requests[parsed.Succeeded]) > 0
	if hasSuccessRows || set.run.Summary == nil {
		return runFigures{Counts: set.run.Counts(), rowHash: fingerprintOf(set).hash}, hasSuccessRows
	}
	figures = figuresOfSummary(set.run.Summary)
	return figures, figures.latency != 0 || figures.duration != 0
}

// dropRepeatedRuns leaves out a run that another file has under the same labels, as a copy or an earlier backup does.
func dropRepeatedRuns(sets []*requestSet) []*requestSet {
	type runKey struct {
		runFigures
		deployment, instance string
	}
	firstWith := map[runKey]*requestSet{}
	return slices.DeleteFunc(sets, func(set *requestSet) bool {
		figures, telling := figuresOfRun(set)
		key := runKey{figures, set.owner.Deployment, set.instance}
		first := firstWith[key]
		if first == nil {
			firstWith[key] = set
			return false
		}
		if first.file == set.file || !telling {
			return false
		}
		if first.owner != set.owner {
			set.file.Warn("has a run with the same figures as one in %s, but its path labels it differently, "+
				"so both count; remove it if it is a copy", first.file.Path)
			return false
		}
		set.file.Warn("has a run that is also in %s, which was counted once", first.file.Path)
		return true
	})
}

// numberRuns gives the second run with the same labels the scenario name#2, and so on, in order of path.
func numberRuns(runs, rows []*requestSet) {
	takenBy := map[setLabels]*entry{}
	for _, set := range rows {
		takenBy[byLabels(set)] = set.file
	}
	lastNumber := map[setLabels]int{}
	for _, set := range runs {
		plain := byLabels(set)
		numbered := plain
		for takenBy[numbered] != nil {
			lastNumber[plain] = max(1, lastNumber[plain]) + 1
			numbered.Scenario = fmt.Sprintf("%s#%d", plain.Scenario, lastNumber[plain])
		}
		other := takenBy[plain]
		isFirstInFile := set.run == set.file.Runs[0]
		if other != nil && other != set.file && isFirstInFile {
			set.file.Warn("has the same deployment and scenario as %s, so its run is listed as %s", other.Path, numbered.Scenario)
		}
		takenBy[numbered] = set.file
		set.owner = numbered.Owner
	}
}
