package report

import (
	"cmp"
	"slices"
)

// Cause is a part of the difference in mean latency.
type Cause struct {
	Cause  string  `json:"cause"`
	AddedS float64 `json:"added_s"`
}

// causes splits the difference in mean latency into the serving gap and the rest.
func causes(base, head *Group) []Cause {
	all := []Cause{}
	if base.Summary == nil || head.Summary == nil {
		return all
	}
	rest := head.Summary.Mean - base.Summary.Mean
	if base.ServingGapMeanS != nil && head.ServingGapMeanS != nil {
		serving := *head.ServingGapMeanS - *base.ServingGapMeanS
		all, rest = append(all, Cause{"serving", serving}), rest-serving
	}
	all = append(all, Cause{"inference", rest})
	slices.SortStableFunc(all, func(a, b Cause) int { return cmp.Compare(b.AddedS, a.AddedS) })
	return all
}
