package bundle

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts/label"
)

// nameTracesByFolder gives deployments to the traces of a bundle that has no requests, by the rules for result files.
func nameTracesByFolder(traced []*entry, baseline string) {
	sets := make([]*requestSet, len(traced)) // stand-ins with no rows
	for i, e := range traced {
		sets[i] = &requestSet{Series: &parsed.Series{}, file: e}
	}
	loads := findSweeps(nil)
	numbersAreNames := slices.ContainsFunc(sets, func(set *requestSet) bool { return hidesName(set, loads, baseline) })
	for _, set := range sets {
		set.path = readPath(set, loads, numbersAreNames)
	}
	deploymentOf := nameFolders(sets)
	isNamedOnPurpose := false
	for _, set := range sets {
		trace := set.file.traceSummary
		isNamedOnPurpose = isNamedOnPurpose || trace.Deployment != "" || set.path.numberedDeployment != ""
		trace.Deployment = cmp.Or(trace.Deployment, set.path.numberedDeployment, deploymentOf[path.Join(set.path.folders...)])
	}
	if !isNamedOnPurpose {
		namePair(traced)
	}
	// Where nothing names any, there is nothing to tell apart.
	if !slices.ContainsFunc(traced, func(e *entry) bool { return e.traceSummary.Deployment != label.Default }) {
		for _, e := range traced {
			e.traceSummary.Deployment = ""
		}
	}
}

var traceEndings = regexp.MustCompile(`(?:\.(?:pt|trace|json|sqlite|nsys-rep|gz|zst|xz|bz2))+$`)

// namePair makes two deployments of a bundle's only two traces, unless they are of one job.
func namePair(traced []*entry) {
	var pair []*traceSummary
	for _, e := range traced {
		if len(e.traceSummary.Devices) > 0 {
			pair = append(pair, e.traceSummary)
		}
	}
	if len(pair) != 2 || pair[0].Deployment != pair[1].Deployment || areOfOneJob(pair[0], pair[1]) {
		return
	}
	for _, nameOf := range []func(string) string{path.Base, path.Dir} {
		first := traceEndings.ReplaceAllString(nameOf(pair[0].Path), "")
		second := traceEndings.ReplaceAllString(nameOf(pair[1].Path), "")
		if first != second && first != "" && second != "" {
			pair[0].Deployment = first
			pair[1].Deployment = second
			return
		}
	}
}

// areOfOneJob reports whether two traces are of different ranks, instances, nodes or scenarios.
func areOfOneJob(a, b *traceSummary) bool {
	switch {
	case a.Instance != b.Instance, a.Scenario != b.Scenario:
		return true
	case a.Rank != nil && b.Rank != nil && *a.Rank != *b.Rank:
		return true
	case cmp.Or(a.Rank, b.Rank) == nil && a.Devices[0].ID != b.Devices[0].ID && a.Devices[0].Comm > 0 && b.Devices[0].Comm > 0:
		return true // as nsys writes under mpirun
	}
	worker := func(t *traceSummary) []string { return workerWord.FindAllString(t.Path, -1) }
	return !slices.Equal(worker(a), worker(b))
}

var workerWord = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:node|worker|gpu|[tdpe]p-)[-_]?\d+`)

// deploymentOfTracesNear names the owner of telemetry in a bundle that has no requests:
// that of the traces in the nearest folder above it that has any, if they have only one.
func (a *analysis) deploymentOfTracesNear(file string) string {
	if len(a.Groups) > 0 {
		return ""
	}
	for folder := path.Dir(file); ; folder = path.Dir(folder) {
		var names []string
		for _, t := range a.Traces {
			if folder == "." || strings.HasPrefix(t.Path, folder+"/") {
				names = append(names, t.Deployment)
			}
		}
		names = slices.Compact(names)
		if len(names) == 1 {
			return names[0]
		}
		if len(names) > 1 || folder == "." {
			return ""
		}
	}
}
