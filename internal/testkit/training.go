package testkit

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"

	"stallwatch/internal/training/span"
)

// Sender generates the records of one training process. Times are seconds from Epoch.
type Sender struct {
	Source  string
	Rank    int
	Records []span.Record
	seq     int64
}

// Add appends a record, and returns it for more fields to be set before the next.
func (s *Sender) Add(kind span.Kind, name string, start, end float64) *span.Record {
	s.seq++
	ns := func(seconds float64) int64 { return Epoch*1e9 + int64(math.Round(seconds*1e9)) }
	s.Records = append(s.Records, span.Record{Source: s.Source, Seq: s.seq, Kind: kind, Name: name, Rank: s.Rank, Start: ns(start), End: ns(end)})
	return &s.Records[len(s.Records)-1]
}

// In is Add for a record of a step.
func (s *Sender) In(step int, kind span.Kind, name string, start, end float64) *span.Record {
	r := s.Add(kind, name, start, end)
	r.Step, r.HasStep = int64(step), true
	return r
}

// Event adds one, with attrs as JSON or "".
func (s *Sender) Event(name string, at float64, attrs string) {
	s.Add(span.Event, name, at, at).Attrs = json.RawMessage(attrs)
}

// Metric adds a step's value.
func (s *Sender) Metric(step int, name string, at, value float64) {
	s.In(step, span.Metric, name, at, at).Value = value
}

// Steps adds steps of one second each, back to back.
func (s *Sender) Steps(first, count int, at float64) {
	for i := range count {
		s.In(first+i, span.Span, "step", at+float64(i), at+float64(i+1))
	}
}

// Train adds eight records for each step: a wait for data, the step, its three phases and three metrics.
// A wait and its step take one second together, as on ranks that wait for one another in the backward pass.
func (s *Sender) Train(first, count int, at, wait float64) {
	random := rand.New(rand.NewPCG(uint64(s.Rank), uint64(first)))
	about := func(x float64) float64 { return x * (0.95 + 0.1*random.Float64()) }
	for step := first; step < first+count; step, at = step+1, at+1 {
		begin := at + about(wait)
		forward, backward, end := begin+about(0.2), at+1-about(0.1), at+1-about(1e-4)
		s.Add(span.Span, "data_loading", at+about(1e-5), begin)
		s.In(step, span.Phase, "forward", begin+about(1e-3), forward)
		s.In(step, span.Phase, "backward", forward+about(1e-5), backward)
		s.In(step, span.Phase, "optimizer_step", backward+about(1e-5), end-about(0.01))
		s.Metric(step, "loss", end-about(1e-4), about(2+8/math.Sqrt(float64(step+1))))
		s.Metric(step, "grad_norm", end-about(5e-5), about(1))
		s.Metric(step, "tokens", end, 4096)
		s.In(step, span.Span, "step", begin, end)
	}
}

// Sample adds a reading of a host's GPU, or with a gpu of -1 of the host.
func (s *Sender) Sample(name, host string, gpu int, at, value float64) {
	r := s.Add(span.Metric, name, at, at)
	if r.Value, r.Attrs = value, fmt.Appendf(nil, `{"host":%q,"gpu":%d}`, host, gpu); gpu < 0 {
		r.Attrs = fmt.Appendf(nil, `{"host":%q}`, host)
	}
}

// Take returns the records so far as lines, and forgets them.
func (s *Sender) Take() (lines []byte) {
	for i := range s.Records {
		lines = s.Records[i].Append(lines)
	}
	s.Records = s.Records[:0]
	return lines
}
