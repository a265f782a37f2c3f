package bundle

import (
	"path"

	"stallwatch/internal/bundle/parsed"
)

// addSupplements gives each run what its tool wrote of it in other files.
func addSupplements(entries []*entry, runs []*requestSet) {
	byStem := map[string][]*parsed.Run{}
	for _, set := range runs {
		byStem[set.run.Stem] = append(byStem[set.run.Stem], set.run)
	}
	for _, e := range entries {
		if e.Supplement == nil {
			continue
		}
		if byStem[e.Supplement.Stem] == nil {
			e.Warn("tells of a run of %s whose summary is missing, so it does not count", e.Tool)
		}
		for _, run := range byStem[e.Supplement.Stem] {
			e.Supplement.AddTo(run)
		}
	}
}

// leaveOutSecondChoices leaves out the rows that a file in the same folder has in a better form.
func leaveOutSecondChoices(runs []*requestSet) {
	const byPrinting = 1e-5 // of the mean latency
	type key struct {
		folder, tool string
		parsed.Counts
	}
	keyOf := func(set *requestSet) key { return key{path.Dir(set.file.Path), set.run.Tool, set.run.Counts()} }
	firstChoices := map[key][]*requestSet{}
	for _, set := range runs {
		if !set.isSummaryOnly() && !set.run.IsSecondChoice {
			firstChoices[keyOf(set)] = append(firstChoices[keyOf(set)], set)
		}
	}
	for _, set := range runs {
		if !set.run.IsSecondChoice {
			continue
		}
		for _, other := range firstChoices[keyOf(set)] {
			if set.run.Counts().Completed == 0 || latencyMismatch(other, set) < byPrinting {
				other.absorb(set)
				break
			}
		}
	}
}
