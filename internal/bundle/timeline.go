package bundle

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

const (
	maxLanes      = 32
	maxLanePoints = 120
)

func newTimeline(parts []*part) facts.Timeline {
	origin := math.Inf(1)
	each(parts, func(r results.Request) {
		if r.Timed() {
			origin = min(origin, r.Start)
		}
	}, results.Succeeded, results.Failed)

	sets := partition(parts, func(p *part) [2]string { return [2]string{p.owner.Scenario, p.instance} })
	slices.SortStableFunc(sets, func(a, b []*part) int { return cmp.Compare(count(b, results.Succeeded), count(a, results.Succeeded)) })
	timeline := facts.Timeline{Omitted: max(0, len(sets)-maxLanes)}
	for _, of := range sets[:min(len(sets), maxLanes)] {
		lane := facts.Lane{
			Scenario:  of[0].owner.Scenario,
			Instance:  of[0].instance,
			Succeeded: points(of, results.Succeeded, origin),
			Failed:    points(of, results.Failed, origin),
		}
		if len(lane.Succeeded)+len(lane.Failed) > 0 {
			timeline.Lanes = append(timeline.Lanes, lane)
		}
	}
	slices.SortFunc(timeline.Lanes, func(a, b facts.Lane) int {
		return cmp.Or(cmp.Compare(a.Scenario, b.Scenario), label.Natural(a.Instance, b.Instance))
	})
	return timeline
}

func points(parts []*part, outcome results.Outcome, origin float64) []facts.Point {
	all := make([]facts.Point, 0, count(parts, outcome))
	each(parts, func(r results.Request) {
		if math.IsNaN(r.Latency) {
			r.Latency = r.End - r.Start
		}
		if r.Timed() {
			all = append(all, facts.Point{Start: r.Start - origin, Latency: r.Latency, Count: 1})
		}
	}, outcome)
	slices.SortFunc(all, func(a, b facts.Point) int { return cmp.Compare(a.Start, b.Start) })
	if len(all) <= maxLanePoints {
		return all
	}
	// The first request stays on its own, so that a cold start shows.
	thinned := []facts.Point{all[0]}
	for run := range slices.Chunk(all[1:], (len(all)-2)/(maxLanePoints-1)+1) {
		mean := facts.Point{Count: len(run)}
		for _, p := range run {
			mean.Start += p.Start / float64(len(run))
			mean.Latency += p.Latency / float64(len(run))
		}
		thinned = append(thinned, mean)
	}
	return thinned
}
