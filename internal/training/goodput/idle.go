package goodput

import (
	"cmp"
	"slices"
	"strings"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
)

const (
	maxIdleLines   = 200 // for each rank
	maxIdleSources = 20  // in a summary
	otherLines     = "(other lines)"
	// maxSeconds bounds a reported length, so that an absurd one cannot overflow a sum.
	maxSeconds = 1e7
)

// IdleSource is a line of the trainer's code, and the time that it took between steps, outside any span.
type IdleSource struct {
	Where   string  `json:"where"`
	Seconds float64 `json:"seconds"`
}

// reportedNS is a metric's seconds in nanoseconds, whose sums do not depend on the order of records.
func reportedNS(record *span.Record) int64 { return int64(min(max(record.Value, 0), maxSeconds) * 1e9) }

// textAttr is an attribute that is kept, cut to the length of a name.
func textAttr(record *span.Record, name string) string {
	text := jsonscan.Text(record.Attr(name))
	return strings.ToValidUTF8(text[:min(len(text), span.MaxName)], "")
}

func isSet(record *span.Record, attr string) bool { return string(record.Attr(attr)) == "true" }

func (rank *rankAccounts) addIdleSource(record *span.Record) {
	where := textAttr(record, "where")
	if _, isKnown := rank.IdleLines[where]; where == "" || (!isKnown && len(rank.IdleLines) >= maxIdleLines) {
		where = otherLines
	}
	rank.IdleLines[where] += reportedNS(record)
	if isSet(record, "waits_for_peers") {
		rank.IdleForPeers += reportedNS(record)
	}
}

func (rank *rankAccounts) idleSources() []IdleSource {
	sources := []IdleSource{}
	for where, ns := range rank.IdleLines {
		if ns > 0 {
			sources = append(sources, IdleSource{Where: where, Seconds: seconds(ns)})
		}
	}
	slices.SortFunc(sources, func(a, b IdleSource) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Where, b.Where))
	})
	return sources[:min(len(sources), maxIdleSources)]
}
