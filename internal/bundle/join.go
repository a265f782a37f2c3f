package bundle

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/facts/warning"
	"stallwatch/internal/fault"
)

const (
	maxFiles    = 1000
	maxWarnings = 1000
)

// analysis is the facts while they are being joined.
type analysis facts.Analysis

// join turns the entries into facts. warnings are the container's own.
func (c *collector) join(source archive.Source, warnings []warning.Warning) (*facts.Analysis, error) {
	location, err := filepath.Abs(source.Path)
	if err != nil {
		return nil, err
	}
	settings, err := findSettings(c.entries, c.Labels)
	if err != nil {
		return nil, err
	}
	sets := settle(c.entries, settings, cmp.Or(c.Baseline, settings.Baseline), cmp.Or(source.Name, location))
	named := slices.DeleteFunc(slices.Clone(sets), func(set *requestSet) bool { return set.name == "" })
	warnOfMissingResults(settings.counting(c.entries), named)
	owners := newOwnerFinder(sets, settings)
	evidence := owners.counting(c.entries)

	a := &analysis{Facts: facts.Facts{Version: facts.Version, FileCount: len(c.entries), ArchiveDamage: c.damage}, Attachments: map[string][]byte{}}
	if err := a.addRequests(counting(sets), c.Options); err != nil {
		return nil, err
	}
	a.Began = began(counting(sets))
	a.addSources(sets)
	a.addSilentFolders(c.allFolders(), sets)
	a.addSettings(settings, c.Baseline, sets)
	if len(c.Labels) > 0 {
		if err := checkRoom(a.Settings); err != nil {
			return nil, err
		}
	}
	a.addStages(evidence, owners, c.Attachments)
	a.addTraces(evidence, owners, cmp.Or(c.Baseline, settings.Baseline))
	if err := a.addTelemetry(evidence, owners, c.Attachments); err != nil {
		return nil, err
	}
	a.Manifests = c.manifests.pack()
	for _, e := range c.entries {
		if e.Calibration != nil {
			a.Calibrations = append(a.Calibrations, *e.Calibration)
		}
		warnings = append(warnings, e.Warnings...)
	}
	a.Files = listFiles(c.entries)
	a.Warnings = boundWarnings(warnings)
	if len(a.Groups)+len(a.Stages)+len(a.Traces)+len(a.Telemetry)+len(a.Manifests) == 0 {
		return nil, fault.New(fault.Unusable, "%s", a.whyEmpty(c.entries))
	}
	return (*facts.Analysis)(a), nil
}

// warnOfMissingResults names the JSON Lines files that gave nothing: any that is empty,
// and one that was not recognised in the folder of a deployment that has no other.
func warnOfMissingResults(entries []*entry, sets []*requestSet) {
	// A folder with no P-number may not be a deployment's at all.
	hasResults := map[string]bool{"": true}
	folderNumber := func(path string) string { return label.PNumber(label.Deployment(path)) }
	for _, set := range sets {
		hasResults[label.PNumber(set.owner.Deployment)] = true
		hasResults[folderNumber(set.file.Path)] = true
	}
	for _, e := range entries {
		if e.Records > 0 || !strings.HasSuffix(strings.TrimSuffix(e.Path, ".gz"), ".jsonl") {
			continue
		}
		switch {
		case e.Kind == facts.KindEmpty:
			e.Warn("is empty; if it is a results file, its requests are missing from the report")
		case e.Kind == facts.KindText && !hasResults[folderNumber(e.Path)]:
			e.Warn("has no rows with a latency_s, so its deployment is missing from the report")
		}
	}
}

// listFiles lists what was read, and as many other files as there is room for.
func listFiles(entries []*entry) []facts.File {
	wasRead := func(e *entry) bool { return e.Records > 0 || e.Tool != "" || e.traceSummary != nil }
	roomForOthers := maxFiles
	for _, e := range entries {
		if wasRead(e) {
			roomForOthers--
		}
	}
	var files []facts.File
	for _, e := range entries {
		switch {
		case len(files) == maxFiles:
			return files
		case wasRead(e):
			files = append(files, e.File)
		case roomForOthers > 0:
			files = append(files, e.File)
			roomForOthers--
		}
	}
	return files
}

func boundWarnings(warnings []warning.Warning) []warning.Warning {
	warning.Sort(warnings)
	if len(warnings) <= maxWarnings {
		return warnings
	}
	rest := warning.Warning{Path: warnings[maxWarnings].Path}
	for _, w := range warnings[maxWarnings:] {
		rest.Count += w.Count
	}
	rest.Message = fmt.Sprintf("%d more warnings, for this file and those after it, are not listed", rest.Count)
	return append(warnings[:maxWarnings], rest)
}

// whyEmpty explains a bundle that has nothing to report, with the first clue that a file gave.
func (a *analysis) whyEmpty(entries []*entry) string {
	const nothing = "no request rows, benchmark results, stage timings, traces, GPU samples or manifests"
	if a.Warmup > 0 {
		return "it holds only warm-up requests"
	}
	if len(a.Sources) > 0 && !slices.ContainsFunc(a.Sources, func(s facts.Source) bool { return s.LeftOut != leftOutByLabel }) {
		return "its labels leave out every request"
	}
	if len(a.Warnings) > 0 {
		return fmt.Sprintf("in %s: %s. That leaves %s", a.Warnings[0].Place(), a.Warnings[0].Message, nothing)
	}
	reason := "it holds " + nothing + "; rows are JSON objects with a latency_s, one on each line"
	for _, e := range entries {
		if e.Hint != "" {
			return fmt.Sprintf("the file %s %s. Otherwise %s", e.Path, e.Hint, reason)
		}
	}
	return reason
}
