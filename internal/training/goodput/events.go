package goodput

import (
	"cmp"
	"encoding/json"
	"slices"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
)

const (
	maxEvents = 500
	maxAttrs  = 8 << 10 // bytes that are listed for an event
)

// Event is something that happened at an instant.
type Event struct {
	Name  string          `json:"name"`
	Rank  int             `json:"rank"`
	AtNS  int64           `json:"start_ns"`
	Attrs json.RawMessage `json:"attrs"`
}

// Setup is what a rank said of itself.
type Setup struct {
	Timing string `json:"timing,omitempty"`
	Host   string `json:"host,omitempty"`
	Device string `json:"device,omitempty"`
}

func (s *state) addEvent(k *rank, record *span.Record) {
	switch record.Name {
	case "job_start":
		at, _ := slices.BinarySearch(k.Starts, record.Start)
		k.Starts = slices.Insert(k.Starts, at, record.Start)
		k.configure(record)
	case "configured":
		k.configure(record)
	case "job_end":
		code, _ := jsonscan.Float(record.Attr("exit_code")) // none is success
		k.Exits = append(k.Exits, exit{record.Start, int(code)})
	case "nonfinite_skip":
		k.Skips++
	case "nonfinite_abort":
		k.Aborts++
	}
	event := Event{record.Name, record.Rank, record.Start, record.Attrs}
	if len(event.Attrs) == 0 {
		event.Attrs = json.RawMessage(`{}`)
	} else if len(event.Attrs) > maxAttrs {
		event.Attrs = json.RawMessage(`{"attrs":"too long to list"}`)
	}
	at, _ := slices.BinarySearchFunc(s.Events, event, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.AtNS, b.AtNS), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Name, b.Name))
	})
	s.Events = slices.Insert(s.Events, at, event)
	s.Events = s.Events[max(0, len(s.Events)-maxEvents):]
	s.EventCount++
}

// configure lets the latest record win, and an earlier one fill its gaps.
func (k *rank) configure(record *span.Record) {
	newer := Setup{jsonscan.Text(record.Attr("timing")), jsonscan.Text(record.Attr("host")), jsonscan.Text(record.Attr("device"))}
	older := k.Setup
	if record.Start < k.SetupAt {
		newer, older = older, newer
	}
	k.Setup = Setup{cmp.Or(newer.Timing, older.Timing), cmp.Or(newer.Host, older.Host), cmp.Or(newer.Device, older.Device)}
	k.SetupAt = max(k.SetupAt, record.Start)
}
