// Package results reads request rows: what a benchmark client recorded about each request.
package results

import (
	"math"
	"slices"

	"stallwatch/internal/facts/warning"
)

// Request holds one row's figures, in seconds. What the row lacks is NaN.
// Start and End are both known or both NaN.
type Request struct {
	Start, End, Latency, Inference float64
}

// Timed reports whether the request's interval is known.
func (r Request) Timed() bool { return !math.IsNaN(r.Start) }

// Labels say where a request ran. One that the row does not give is empty.
type Labels struct {
	Deployment, Scenario, Instance string
}

// Outcome is how a request counts.
type Outcome int

// The outcomes of a request.
const (
	Succeeded Outcome = iota
	Failed
	Warmup
	outcomes
)

// Series is one file's requests that have the same labels, in the file's order.
type Series struct {
	Labels
	Requests [outcomes][]Request
	// IDs is a hash of the request ids, whatever their order. It tells a copy
	// from another run with the same figures.
	IDs uint64
}

// Len counts the requests of every outcome.
func (s *Series) Len() int {
	return len(s.Requests[Succeeded]) + len(s.Requests[Failed]) + len(s.Requests[Warmup])
}

// File is what one results file holds.
type File struct {
	Series []*Series
	Faults warning.Faults
}

// join merges the consecutive parts of a file.
func join(parts []*File) File {
	var file File
	pieces := map[Labels][]*Series{}
	for _, part := range parts {
		file.Faults.Append(part.Faults)
		for _, series := range part.Series {
			if pieces[series.Labels] == nil {
				file.Series = append(file.Series, &Series{Labels: series.Labels})
			}
			pieces[series.Labels] = append(pieces[series.Labels], series)
		}
	}
	for _, whole := range file.Series {
		var requests [outcomes][][]Request
		for _, piece := range pieces[whole.Labels] {
			whole.IDs += piece.IDs
			for outcome := range outcomes {
				requests[outcome] = append(requests[outcome], piece.Requests[outcome])
			}
		}
		for outcome := range outcomes {
			whole.Requests[outcome] = slices.Concat(requests[outcome]...)
		}
	}
	return file
}
