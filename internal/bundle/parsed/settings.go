package parsed

import (
	"cmp"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"stallwatch/internal/facts"
)

// Settings are the fields of a bundle's stallwatch.json. Each is optional.
type Settings struct {
	Name string
	Tags map[string]string
	// Baseline is the name or the P-number of the deployment to compare with.
	Baseline string
	Labels   []Label
}

// Label gives a deployment, a scenario or both to the files that Path matches.
type Label struct {
	Path string
	facts.Owner
}

// Matches reports whether the label's path is the file, a folder above it, or a pattern for either.
// A pattern with no slash matches at any depth.
func (l Label) Matches(file string) bool {
	pattern := l.Path
	if !strings.Contains(pattern, "/") && strings.ContainsAny(pattern, "*?") {
		pattern = "**/" + pattern
	}
	for ; ; file = path.Dir(file) {
		if file == l.Path || doublestar.MatchUnvalidated(pattern, file) {
			return true
		}
		if file == path.Dir(file) {
			return false
		}
	}
}

// OwnerOf is what the labels say of a file. A later label overrides an earlier one, field by field.
func (s Settings) OwnerOf(file string) facts.Owner {
	var owner facts.Owner
	for _, l := range s.Labels {
		if l.Matches(file) {
			owner.Deployment = cmp.Or(l.Deployment, owner.Deployment)
			owner.Scenario = cmp.Or(l.Scenario, owner.Scenario)
		}
	}
	return owner
}
