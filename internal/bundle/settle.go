package bundle

import (
	"cmp"
	"path"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

// maxSources is how many sets a report lists.
const maxSources = 1000

// settle decides what each set of requests is: its names, whether it counts, and which others it repeats.
// It returns every set. One that does not count says why in leftOut. bundlePath is where the bundle is, or its name.
func settle(entries []*entry, settings bundleSettings, baseline, bundlePath string) []*requestSet {
	var rows, runs []*requestSet
	for _, e := range entries {
		for _, series := range e.Series {
			rows = append(rows, &requestSet{Series: series, file: e})
		}
		for _, run := range e.Runs {
			runs = append(runs, &requestSet{Series: cmp.Or(run.Rows, &parsed.Series{}), file: e, run: run})
		}
	}
	all := slices.Concat(rows, runs)
	leaveOutMarked(all, settings)
	addSupplements(entries, runs)
	leaveOutSecondChoices(counting(runs))
	joinSummaries(runs)
	for _, set := range all {
		if set.run != nil {
			set.conditions = set.run.Conditions
		}
		set.conditions.Demand = cmp.Or(settings.stated(set.file.Path).Demand, set.conditions.Demand)
	}
	nameSets(counting(all), settings, baseline, bundlePath)
	leaveOutCopiedRows(counting(rows))
	leaveOutCopiedRuns(counting(runs))
	numberScenarios(counting(all))
	numberRepeats(counting(all))
	warnOfNotes(counting(runs))
	return all
}

func counting(sets []*requestSet) []*requestSet {
	return slices.DeleteFunc(slices.Clone(sets), func(set *requestSet) bool { return set.leftOut != "" })
}

func leaveOutMarked(sets []*requestSet, settings bundleSettings) {
	for _, set := range sets {
		switch {
		case settings.stated(set.file.Path).LeaveOut:
			set.leftOut = "a label leaves it out"
		case set.run != nil && set.run.IsWarmup:
			set.leftOut = "the tool marks it as warm-up"
		}
	}
}

func leaveOutCopiedRows(rows []*requestSet) {
	for _, set := range rows {
		set.leftOut = "another file has the same rows"
	}
	for _, set := range dropCopies(slices.Clone(rows)) {
		set.leftOut = ""
	}
}

func warnOfNotes(runs []*requestSet) {
	for _, set := range runs {
		if onlyWarmup(set.alone()) {
			set.run.Note("no request completed or is known to have failed, so the run is not listed")
		}
		for _, note := range set.run.Notes {
			if len(set.file.Runs) > 1 {
				note = cmp.Or(set.conditions.Demand.String(), set.owner.Scenario) + ": " + note
			}
			set.file.Warn("%s", note)
		}
	}
}

// addSources lists how each set was understood.
func (a *analysis) addSources(sets []*requestSet) {
	sets = slices.SortedStableFunc(slices.Values(sets), func(x, y *requestSet) int { return cmp.Compare(x.file.Path, y.file.Path) })
	a.SourceCount = len(sets)
	for _, set := range sets[:min(len(sets), maxSources)] {
		counts := countRequests(set.alone())
		source := facts.Source{
			Path: set.file.Path, Owner: set.owner, Conditions: set.conditions, Instance: set.instance, Repeat: set.repeat,
			Requests: counts.Completed + counts.Failed, LeftOut: set.leftOut,
		}
		if source.LeftOut == "" && onlyWarmup(set.alone()) {
			source.LeftOut = "it has no request that counts"
		}
		a.Sources = append(a.Sources, source)
	}
}

// addSilentFolders finds the folders that are named for a deployment which has no request. A label that leaves its files out excuses one.
func (a *analysis) addSilentFolders(folders []string, sets []*requestSet) {
	isHeard := map[string]bool{"": true}
	for _, set := range sets {
		if onlyWarmup(set.alone()) || (set.run != nil && set.run.IsWarmup) {
			continue
		}
		isHeard[label.PNumber(set.owner.Deployment)] = true
		for _, folder := range foldersOf(set.file.Path) {
			isHeard[label.PNumber(folder)] = true
		}
	}
	slices.Sort(folders)
	for _, folder := range folders {
		name := path.Base(folder)
		if number := label.PNumber(name); !isHeard[number] && len(a.Groups) > 0 {
			isHeard[number] = true // one folder is enough to name it
			a.SilentFolders = append(a.SilentFolders, folder)
		}
	}
}
