package runs

import (
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

// Limits bound how many ranks and sources a run may have, since each takes memory. A zero is no limit.
type Limits struct{ Ranks, Sources int }

func (l Limits) admit(accounts *goodput.Run, record *span.Record) error {
	ranks, sources := accounts.CountsWith(record)
	switch {
	case l.Ranks > 0 && ranks > l.Ranks:
		return limit.Exceeded("the run would have more ranks", figure.Count(l.Ranks), "--max-ranks")
	case l.Sources > 0 && sources > l.Sources:
		return limit.Exceeded("the run would have more sources", figure.Count(l.Sources), "--max-sources")
	}
	return nil
}
