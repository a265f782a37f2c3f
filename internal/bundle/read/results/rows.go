package results

import (
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts/warning"
)

// Rows is what a results file holds, or one stretch of it.
type Rows struct {
	Series []*parsed.Series
	Faults warning.Faults
}

// join merges the consecutive stretches of a file.
func join(stretches []*Rows) Rows {
	var whole Rows
	pieces := map[parsed.Labels][]*parsed.Series{}
	for _, stretch := range stretches {
		whole.Faults.Append(stretch.Faults)
		for _, piece := range stretch.Series {
			if pieces[piece.Labels] == nil {
				whole.Series = append(whole.Series, &parsed.Series{Labels: piece.Labels})
			}
			pieces[piece.Labels] = append(pieces[piece.Labels], piece)
		}
	}
	for _, series := range whole.Series {
		var requests [parsed.Outcomes][][]parsed.Request
		for _, piece := range pieces[series.Labels] {
			series.IDHash += piece.IDHash
			for outcome := range parsed.Outcomes {
				requests[outcome] = append(requests[outcome], piece.Requests[outcome])
			}
		}
		for outcome := range parsed.Outcomes {
			series.Requests[outcome] = slices.Concat(requests[outcome]...)
		}
	}
	return whole
}
