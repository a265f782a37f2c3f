// Package record makes the records that the agent itself is the source of.
package record

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"stallwatch/internal/training/span"
)

// Attrs are a record's attributes: strings, integers, flags, and lists and structs of those.
type Attrs = map[string]any

// Source numbers records under a name that no other process has.
type Source struct {
	name  string
	seq   atomic.Int64
	began time.Time
}

// NewSource returns a source whose clock is monotonic, and tied to the wall clock now.
func NewSource() *Source {
	return &Source{name: "agent-" + strings.ToLower(rand.Text()[:12]), began: time.Now()}
}

// Name is what its records have as their source.
func (s *Source) Name() string { return s.name }

// Now is the time in nanoseconds since 1970.
func (s *Source) Now() int64 { return s.began.UnixNano() + int64(time.Since(s.began)) }

// Event returns an event as a line.
func (s *Source) Event(name string, rank int, at int64, attrs Attrs) []byte {
	return s.line(span.Record{Kind: span.Event, Name: name, Rank: rank, Start: at}, attrs)
}

// Metric returns a metric with no step as a line. The value must be finite.
func (s *Source) Metric(name string, rank int, at int64, value float64, attrs Attrs) []byte {
	return s.line(span.Record{Kind: span.Metric, Name: name, Rank: rank, Start: at, Value: value}, attrs)
}

// Dropped returns the metric that counts records lost in a "buffer" or the "spool".
func (s *Source) Dropped(rank, count int, where string) []byte {
	return s.Metric("dropped_records", rank, s.Now(), float64(count), Attrs{"where": where})
}

func (s *Source) line(r span.Record, attrs Attrs) []byte {
	r.Source = s.name
	r.Seq = s.seq.Add(1)
	r.Attrs, _ = json.Marshal(attrs) // none of those can fail
	return r.Append(nil)
}
