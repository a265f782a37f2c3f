// Package owner decides which deployment and scenario a log, trace or telemetry file belongs to.
package owner

import (
	"path"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/stats"
)

// Work is what one results file says that one instance did for one owner.
type Work struct {
	facts.Owner
	File     string
	Instance string // empty if the rows name none
	// LeftOut says that its requests do not count. What tells of them must not go to another owner either.
	LeftOut bool
	// Requests gives the times of its requests. It is called only for files with timestamps.
	Requests func() (measured, warmup []stats.Span[float64])
}

// Index finds the request rows that a file of the bundle may belong to. It is for one goroutine.
type Index struct {
	under   map[string]*scope // by each folder above a results file
	byGiven map[facts.Owner]*Index
}

// NewIndex indexes a bundle's request rows.
func NewIndex(works []*Work) *Index {
	worksUnder := map[string][]*Work{".": nil}
	for _, work := range works {
		for folder := path.Dir(work.File); ; folder = path.Dir(folder) {
			worksUnder[folder] = append(worksUnder[folder], work)
			if folder == "." {
				break
			}
		}
	}
	index := &Index{under: map[string]*scope{}, byGiven: map[facts.Owner]*Index{}}
	for folder, works := range worksUnder {
		index.under[folder] = newScope(works)
	}
	return index
}

// Claim is what a file's path says about its owner.
type Claim struct {
	facts.Owner
	// Instance is the N of an instance<N> in the path, and Idle says that it served no request.
	Instance string
	Idle     bool
	scope    *scope
}

// IsLeftOut reports whether the file tells only of requests that do not count.
func (c Claim) IsLeftOut() bool { return c.scope.isLeftOut() }

// Of walks up from a file to the nearest request rows, and narrows them by the words in its path.
func (index *Index) Of(file string) Claim {
	folder := path.Dir(file)
	for index.under[folder] == nil {
		folder = path.Dir(folder)
	}
	nearest := index.under[folder]
	claim := Claim{scope: nearest, Instance: label.Instance(strings.TrimPrefix(file, folder+"/"))}

	if named := nearest.deployments().namedIn(file, true); named != nil {
		claim.scope = named
	}
	claim.Deployment = claim.scope.deployments().only

	if named := nearest.scenarios().namedIn(file, false); named != nil && named.scenarios().only != "" {
		claim.Scenario = named.scenarios().only
		claim.scope = claim.scope.scenarios().of(claim.Scenario)
	}
	if claim.Instance != "" && numbersInstances(claim.scope) && !claim.IsLeftOut() {
		claim.scope = claim.scope.instances().of(claim.Instance)
		claim.Idle = len(claim.scope.works) == 0
	}
	if claim.Scenario == "" {
		claim.Scenario = claim.scope.scenarios().only
	}
	if claim.Idle || claim.Deployment == "" {
		claim.Scenario = ""
	}
	return claim
}

// numbersInstances reports whether all rows number their instances as paths do, and not by port or host.
func numbersInstances(s *scope) bool { return len(s.works) > 0 && s.instances().works[""] == nil }
