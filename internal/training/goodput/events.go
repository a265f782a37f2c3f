package goodput

import (
	"cmp"
	"encoding/json"
	"slices"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const (
	maxEvents = 500
	maxAttrs  = 8 << 10 // an event's attrs are listed up to this many bytes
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

func (s *state) addEvent(rank *rankAccounts, record *span.Record) {
	s.noteAbout(record)
	switch record.Name {
	case AboutEvent:
		if record.Attr("command") != nil { // it has a section of its own
			return
		}
	case "job_start":
		at, _ := slices.BinarySearch(rank.Starts, record.Start)
		rank.Starts = slices.Insert(rank.Starts, at, record.Start)
		rank.process(record.Source).Started = record.Start
		rank.configure(record)
		s.SaveLog.Changed = true
	case "configured":
		rank.configure(record)
	case "job_end":
		code, _ := jsonscan.Float(record.Attr("exit_code")) // without one it is 0
		death, _ := trouble.ParseDeath(record.Attr("death"))
		rank.Exits = append(rank.Exits, exit{record.Start, int(code), death})
	case "nonfinite_skip":
		rank.Skips++
		rank.noteNonfinite(record)
	case "nonfinite_abort":
		rank.Aborts++
		rank.noteNonfinite(record)
	case "nonfinite_loss":
		rank.NonfiniteLosses++
		rank.noteNonfinite(record)
	}
	s.listEvent(Event{Name: record.Name, Rank: record.Rank, AtNS: record.Start, Attrs: record.Attrs})
}

// listEvent keeps the latest maxEvents in order.
func (s *state) listEvent(event Event) {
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

// configure takes each field of the setup from the newest record that has it.
func (rank *rankAccounts) configure(record *span.Record) {
	newer := Setup{
		Timing: jsonscan.Text(record.Attr("timing")),
		Host:   jsonscan.Text(record.Attr("host")),
		Device: jsonscan.Text(record.Attr("device")),
	}
	older := rank.Setup
	if record.Start < rank.SetupAt {
		newer, older = older, newer
	}
	rank.Setup = Setup{
		Timing: cmp.Or(newer.Timing, older.Timing),
		Host:   cmp.Or(newer.Host, older.Host),
		Device: cmp.Or(newer.Device, older.Device),
	}
	rank.SetupAt = max(rank.SetupAt, record.Start)
}
