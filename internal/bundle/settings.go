package bundle

import (
	"maps"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

// bundleSettings is the stallwatch.json that applies to a bundle. The zero value is none.
type bundleSettings struct {
	parsed.Settings
	file *entry
	// folder starts the path of every file, and is left out of the labels' paths.
	folder string
}

// findSettings takes the file at the bundle's top, or in the one folder that holds everything else.
func findSettings(entries []*entry) bundleSettings {
	var found bundleSettings
	for _, e := range entries {
		if e.Settings == nil {
			continue
		}
		folder, _ := path.Split(e.Path)
		isOutside := func(other *entry) bool { return !strings.HasPrefix(other.Path, folder) }
		switch {
		case slices.ContainsFunc(entries, isOutside):
			e.Warn("was ignored: it counts only at the top of the bundle")
		case found.file != nil:
			e.Warn("was ignored: the bundle has it twice")
		default:
			found = bundleSettings{Settings: *e.Settings, file: e, folder: folder}
		}
	}
	for _, l := range found.Labels {
		matches := func(e *entry) bool { return l.Matches(strings.TrimPrefix(e.Path, found.folder)) }
		if !slices.ContainsFunc(entries, matches) {
			found.file.Warn("the label's path %q matches no file", l.Path)
		}
	}
	return found
}

// stated is what the labels say of a file.
func (s bundleSettings) stated(file string) parsed.Statement {
	return s.About(strings.TrimPrefix(file, s.folder))
}

// addSettings keeps the baseline under its deployment's full name, or not at all.
func (a *analysis) addSettings(s bundleSettings) {
	a.Settings = facts.Settings{Name: s.Name, Tags: maps.Clone(s.Tags)}
	if s.Baseline == "" {
		return
	}
	var sameNumber []string
	for _, d := range a.Deployments {
		if d.Name == s.Baseline {
			a.Settings.Baseline = d.Name
			return
		}
		if strings.EqualFold(label.PNumber(d.Name), s.Baseline) {
			sameNumber = append(sameNumber, d.Name)
		}
	}
	if len(sameNumber) == 1 {
		a.Settings.Baseline = sameNumber[0]
	} else {
		s.file.Warn("baseline was ignored: %q does not name one of the bundle's deployments", s.Baseline)
	}
}
