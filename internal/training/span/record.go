// Package span is the wire format of a training run: one JSON record on each line.
package span

import (
	"encoding/json"
	"strconv"

	"stallwatch/internal/jsonscan"
)

// Kind says which fields a record has.
type Kind string

// The kinds of record.
const (
	Span   Kind = "span"
	Phase  Kind = "phase"
	Event  Kind = "event"
	Metric Kind = "metric"
)

// Limits on what is sent.
const (
	MaxLine = 256 << 10 // bytes in a record
	MaxPost = 64 << 20  // bytes in a post, once it is decompressed
	MaxName = 200       // bytes in the name of a run, a source or a record
	MaxRank = 1<<20 - 1
	MaxStep = 1 << 53 // and its negative; a float64 holds every whole number up to here
)

// Record is one thing that happened in a run. Times are nanoseconds since 1970.
type Record struct {
	Source string // names one sending process
	Seq    int64  // counts that process's records
	Kind   Kind
	Name   string
	Rank   int

	Step    int64
	HasStep bool

	Start int64
	End   int64   // of a span or phase; Parse sets it to Start for the others
	Value float64 // of a metric

	Failed     bool // the span raised an error, or the step was skipped
	Background bool // the span ran beside the stepping thread
	Counted    bool // the step's number did not come from the trainer
	Recorded   bool // the phase's length was measured by the trainer, or on another thread

	Attrs json.RawMessage // an object, or nil
}

// Append adds the record's line, with its newline, to b. The value must be finite, and Attrs on one line.
func (r *Record) Append(b []byte) []byte {
	b = appendText(append(b, `{"source":`...), r.Source)
	b = strconv.AppendInt(append(b, `,"seq":`...), r.Seq, 10)
	b = appendText(append(b, `,"kind":`...), string(r.Kind))
	b = appendText(append(b, `,"name":`...), r.Name)
	b = strconv.AppendInt(append(b, `,"rank":`...), int64(r.Rank), 10)
	if r.HasStep {
		b = strconv.AppendInt(append(b, `,"step":`...), r.Step, 10)
	}
	b = strconv.AppendInt(append(b, `,"start_ns":`...), r.Start, 10)
	switch r.Kind {
	case Span, Phase:
		b = strconv.AppendInt(append(b, `,"end_ns":`...), r.End, 10)
	case Metric:
		b = strconv.AppendFloat(append(b, `,"value":`...), r.Value, 'g', -1, 64)
	}
	b = appendFlag(b, `,"failed":true`, r.Failed)
	b = appendFlag(b, `,"background":true`, r.Background)
	b = appendFlag(b, `,"counted":true`, r.Counted)
	b = appendFlag(b, `,"recorded":true`, r.Recorded)
	if len(r.Attrs) > 0 {
		b = append(append(b, `,"attrs":`...), r.Attrs...)
	}
	return append(b, "}\n"...)
}

func appendFlag(b []byte, member string, set bool) []byte {
	if set {
		return append(b, member...)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string cannot fail
			return append(b, quoted...)
		}
	}
	b = append(b, '"')
	b = append(b, text...)
	return append(b, '"')
}

// Attr returns one of the record's attrs as JSON, or nil if it is absent or null.
func (r *Record) Attr(name string) []byte {
	var found []byte
	if len(r.Attrs) > 0 {
		jsonscan.Object(r.Attrs, 0, func(key, value []byte) {
			if string(key) == name && !jsonscan.IsNull(value) {
				found = value
			}
		})
	}
	return found
}
