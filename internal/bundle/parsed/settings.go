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

// Label says what the files that Path matches are.
type Label struct {
	Path string
	Statement
}

// Statement is what labels say of a file. Every field is optional.
type Statement struct {
	facts.Owner
	Repeat string
	// Demand, if it is stated, replaces the file's own.
	Demand facts.Demand
	// Overrides says that the names replace those in the rows, and do not only fill their gaps.
	Overrides bool
	// LeaveOut says that the file's requests do not count.
	LeaveOut bool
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

// About is what the labels say of a file. A later label overrides an earlier one, field by field.
func (s Settings) About(file string) Statement {
	var all Statement
	for _, l := range s.Labels {
		if l.Matches(file) {
			all.Deployment = cmp.Or(l.Deployment, all.Deployment)
			all.Scenario = cmp.Or(l.Scenario, all.Scenario)
			all.Repeat = cmp.Or(l.Repeat, all.Repeat)
			all.Demand = cmp.Or(l.Demand, all.Demand)
			all.Overrides = all.Overrides || l.Overrides
			all.LeaveOut = all.LeaveOut || l.LeaveOut
		}
	}
	return all
}
