package bundle

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

func readSettings(e *entry, content io.Reader) error {
	given, problems, err := settings.Read(content)
	e.settings, e.Records = &given, 1
	for _, problem := range problems {
		e.warn("%s", problem)
	}
	return err
}

// stated is the settings that apply to a bundle. The zero value is none.
type stated struct {
	settings.Settings
	file *entry
	// folder starts the path of every file, and is left out of the labels' paths.
	folder string
}

// findSettings takes the file at the bundle's top, or in the one folder that holds everything else.
func findSettings(entries []*entry) (found stated) {
	for _, e := range entries {
		if e.settings == nil {
			continue
		}
		folder, _ := path.Split(e.Path)
		switch {
		case slices.ContainsFunc(entries, func(other *entry) bool { return !strings.HasPrefix(other.Path, folder) }):
			e.warn("was ignored: it counts only at the top of the bundle")
		case found.file != nil:
			e.warn("was ignored: the bundle has it twice")
		default:
			found = stated{*e.settings, e, folder}
		}
	}
	for _, l := range found.Labels {
		if !slices.ContainsFunc(entries, func(e *entry) bool { return l.Matches(strings.TrimPrefix(e.Path, found.folder)) }) {
			found.file.warn("the label's path %q matches no file", l.Path)
		}
	}
	return found
}

// given is what the labels say of a file.
func (s stated) given(file string) facts.Owner { return s.Of(strings.TrimPrefix(file, s.folder)) }

// labelsOf are those of requests that carry none of their own.
func (s stated) labelsOf(file string) facts.Owner {
	given := s.given(file)
	return facts.Owner{Deployment: cmp.Or(given.Deployment, label.Deployment(file)), Scenario: cmp.Or(given.Scenario, label.Scenario(file))}
}

// owners answers whose a log, trace or telemetry file is.
type owners struct {
	index  owner.Index
	stated stated
}

func (o owners) Of(file string) owner.Claim { return o.index.Given(file, o.stated.given(file)) }

// addSettings keeps the baseline under its deployment's full name, or not at all.
func (a *analysis) addSettings(s stated) {
	a.Settings = facts.Settings{Name: s.Name, Tags: maps.Clone(s.Tags)}
	if s.Baseline == "" {
		return
	}
	var numbered []string
	for _, d := range a.Deployments {
		if d.Name == s.Baseline {
			a.Settings.Baseline = d.Name
			return
		}
		if strings.EqualFold(label.PNumber(d.Name), s.Baseline) {
			numbered = append(numbered, d.Name)
		}
	}
	if len(numbered) == 1 {
		a.Settings.Baseline = numbered[0]
	} else {
		s.file.warn("baseline was ignored: %q does not name one of the bundle's deployments", s.Baseline)
	}
}
