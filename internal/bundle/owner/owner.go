// Package owner decides which deployment and scenario a log, trace or telemetry file belongs to.
package owner

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/stats"
)

// Work is what one results file says that one instance did for one owner.
type Work struct {
	facts.Owner
	File     string
	Instance string // empty if the rows name none
	// Requests gives the times of its requests. It is called only for files with timestamps.
	Requests func() (measured, warmup []stats.Span[float64])
}

// Index finds the request rows that a file of the bundle may belong to.
type Index struct {
	under map[string][]*Work // by each folder above a results file
}

// NewIndex indexes a bundle's request rows.
func NewIndex(works []*Work) Index {
	index := Index{map[string][]*Work{}}
	for _, work := range works {
		for folder := path.Dir(work.File); ; folder = path.Dir(folder) {
			index.under[folder] = append(index.under[folder], work)
			if folder == "." {
				break
			}
		}
	}
	return index
}

// Claim is what a file's path says about its owner.
type Claim struct {
	facts.Owner
	// Instance is the N of an instance<N> in the path, and Idle says that it served no request.
	Instance string
	Idle     bool
	// works are those that the file may describe.
	works []*Work
}

// Of walks up from a file to the nearest request rows, and narrows them by the words in its path.
func (index Index) Of(file string) Claim {
	folder := path.Dir(file)
	for index.under[folder] == nil && folder != "." {
		folder = path.Dir(folder)
	}
	claim := Claim{works: index.under[folder], Instance: label.Instance(strings.TrimPrefix(file, folder+"/"))}
	scenarios := distinct(claim.works, scenarioOf)

	deployments := distinct(claim.works, deploymentOf)
	if named := namedIn(file, deployments, true); len(deployments) > 1 && named != nil {
		claim.narrow(func(w *Work) bool { return slices.Contains(named, w.Deployment) })
	}
	claim.Deployment = only(distinct(claim.works, deploymentOf))

	if named := only(namedIn(file, scenarios, false)); len(scenarios) > 1 && named != "" {
		claim.Scenario = named
		claim.narrow(func(w *Work) bool { return w.Scenario == named })
	}
	if claim.Instance != "" && numbered(claim.works) {
		claim.narrow(func(w *Work) bool { return label.InstanceNumber(w.Instance) == claim.Instance })
		claim.Idle = len(claim.works) == 0
	}
	if claim.Scenario == "" {
		claim.Scenario = only(distinct(claim.works, scenarioOf))
	}
	if claim.Idle || claim.Deployment == "" {
		claim.Scenario = ""
	}
	return claim
}

// narrow keeps some of the works. It copies them, since the index shares the list.
func (c *Claim) narrow(keep func(*Work) bool) {
	c.works = slices.DeleteFunc(slices.Clone(c.works), func(w *Work) bool { return !keep(w) })
}

// numbered reports whether all rows number their instances as paths do, and not by port or host.
func numbered(works []*Work) bool {
	return len(works) > 0 && !slices.ContainsFunc(works, func(w *Work) bool { return label.InstanceNumber(w.Instance) == "" })
}

func deploymentOf(w *Work) string { return w.Deployment }
func scenarioOf(w *Work) string   { return w.Scenario }

func distinct(works []*Work, of func(*Work) string) []string {
	seen := map[string]bool{}
	for _, work := range works {
		seen[of(work)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// only returns the one name, or "" if there are none or several.
func only(names []string) string {
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// namedIn returns the names that are words of the deepest part of the path that has any.
// A name inside a longer one that is also there does not count, and whole names go before P-numbers.
func namedIn(file string, names []string, byPNumber bool) []string {
	for _, part := range slices.Backward(strings.Split(file, "/")) {
		var whole, numbers []string
		for _, name := range names {
			if hasWord(part, name) {
				whole = append(whole, name)
			} else if byPNumber && hasWord(part, label.PNumber(name)) {
				numbers = append(numbers, name)
			}
		}
		longest := slices.DeleteFunc(slices.Clone(whole), func(name string) bool {
			return slices.ContainsFunc(whole, func(other string) bool { return len(other) > len(name) && hasWord(other, name) })
		})
		if len(longest) > 0 {
			return longest
		}
		if len(numbers) > 0 {
			return numbers
		}
	}
	return nil
}

// hasWord reports whether text has the word, in any case, with no letter or digit on either side.
func hasWord(text, word string) bool {
	if word == "" {
		return false
	}
	text, word = strings.ToLower(text), strings.ToLower(word)
	isAlphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for start := 0; ; start++ {
		offset := strings.Index(text[start:], word)
		if offset < 0 {
			return false
		}
		start += offset
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[start+len(word):])
		if !isAlphanumeric(before) && !isAlphanumeric(after) {
			return true
		}
	}
}
