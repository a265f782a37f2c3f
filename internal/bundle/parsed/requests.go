package parsed

import "math"

// Request holds one row's figures, in seconds. What the row lacks is NaN.
// Start and End are both known or both NaN.
type Request struct {
	Start, End, Latency, Inference float64
}

// Timed reports whether the request's interval is known.
func (r Request) Timed() bool { return !math.IsNaN(r.Start) }

// Labels say where a request ran. One that the row does not give is empty.
type Labels struct {
	Deployment, Scenario, Instance, Repeat string
}

// Outcome is how a request counts.
type Outcome int

// The outcomes of a request, and how many there are.
const (
	Succeeded Outcome = iota
	Failed
	Warmup
	Outcomes
)

// Series is one file's requests that have the same labels, in the file's order.
type Series struct {
	Labels
	Requests [Outcomes][]Request
	// IDHash is a hash of the request ids, whatever their order. It tells a copy
	// from another run with the same figures.
	IDHash uint64
}

// Len counts the requests of every outcome.
func (s *Series) Len() int {
	return len(s.Requests[Succeeded]) + len(s.Requests[Failed]) + len(s.Requests[Warmup])
}
