package bundle

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/stats"
)

// requestSet is one run of a tool, or one file's rows that have the same labels.
// Groups, deployments and timelines are each made from some of these sets.
type requestSet struct {
	*parsed.Series
	file *entry
	// run is nil unless a benchmark tool wrote the file.
	run *parsed.Run

	// The rest is filled in by settle.
	// part counts the sets of a file that has several, and stated is what labels say of this one.
	part   int
	stated filelabel.Statement
	// ownDeployment is the one that it would have without labels.
	ownDeployment string
	path          pathNames
	conditions    facts.Conditions
	owner         facts.Owner
	// name and family are those of facts.Group.
	name, family     string
	instance, repeat string
	// pooledFrom is that of facts.Group, on one of its sets.
	pooledFrom []string
	// leftOut says why the set does not count. It is empty if it does.
	leftOut         string
	hasNamedSummary bool
}

// alone is a list of this one set.
func (s *requestSet) alone() []*requestSet { return []*requestSet{s} }

// isLabelledByPath reports whether the deployment or the scenario comes from the file's path, or from a label for that path.
func (s *requestSet) isLabelledByPath() bool {
	return s.Deployment == "" || s.Scenario == "" || s.stated.Deployment != "" || s.stated.Scenario != ""
}

func (s *requestSet) isKeptBusy() bool { return s.run != nil && s.run.KeptBusy }

// eachRow visits the requests that have one of the outcomes.
func eachRow(sets []*requestSet, visit func(parsed.Request), outcomes ...parsed.Outcome) {
	for _, set := range sets {
		for _, outcome := range outcomes {
			for _, request := range set.Requests[outcome] {
				visit(request)
			}
		}
	}
}

func countRows(sets []*requestSet, outcomes ...parsed.Outcome) int {
	n := 0
	for _, set := range sets {
		for _, outcome := range outcomes {
			n += len(set.Requests[outcome])
		}
	}
	return n
}

// countRequests counts the rows, and the requests that a benchmark tool counted but did not list.
func countRequests(sets []*requestSet) facts.Tally {
	t := facts.Tally{Completed: countRows(sets, parsed.Succeeded), Failed: countRows(sets, parsed.Failed)}
	for _, set := range sets {
		if set.run != nil {
			t.Completed += set.run.Unlisted.Completed
			t.Failed += set.run.Unlisted.Failed
		}
	}
	return t
}

// values gathers a figure from the requests that have it.
func values(sets []*requestSet, outcome parsed.Outcome, figure func(parsed.Request) float64) []float64 {
	all := make([]float64, 0, countRows(sets, outcome))
	eachRow(sets, func(r parsed.Request) {
		if value := figure(r); !math.IsNaN(value) {
			all = append(all, value)
		}
	}, outcome)
	return all
}

func latency(r parsed.Request) float64    { return r.Latency }
func inference(r parsed.Request) float64  { return r.Inference }
func servingGap(r parsed.Request) float64 { return r.Latency - r.Inference }

// spans gathers the intervals of the requests that have one.
func spans(sets []*requestSet, outcomes ...parsed.Outcome) []stats.Span[float64] {
	all := make([]stats.Span[float64], 0, countRows(sets, outcomes...))
	eachRow(sets, func(r parsed.Request) {
		if r.Timed() {
			all = append(all, stats.Span[float64]{Start: r.Start, End: r.End})
		}
	}, outcomes...)
	return all
}

// partition splits sets by a key, in order of first appearance.
func partition[K comparable](sets []*requestSet, keyOf func(*requestSet) K) [][]*requestSet {
	var lists [][]*requestSet
	indexOf := map[K]int{}
	for _, set := range sets {
		key := keyOf(set)
		at, known := indexOf[key]
		if !known {
			at = len(lists)
			indexOf[key] = at
			lists = append(lists, nil)
		}
		lists[at] = append(lists[at], set)
	}
	return lists
}

// setLabels are all of a set's labels.
type setLabels struct {
	facts.Owner
	instance string
}

func byLabels(s *requestSet) setLabels  { return setLabels{s.owner, s.instance} }
func byOwner(s *requestSet) facts.Owner { return s.owner }
func byInstance(s *requestSet) string   { return s.instance }
func byFile(s *requestSet) *entry       { return s.file }
func byDeployment(s *requestSet) string { return s.owner.Deployment }
