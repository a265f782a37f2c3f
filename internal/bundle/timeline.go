package bundle

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

const (
	maxLanes      = 32
	maxLanePoints = 120
)

// newTimeline draws one deployment's requests, with a lane for each scenario and instance.
func newTimeline(sets []*requestSet) facts.Timeline {
	origin := math.Inf(1)
	eachRow(sets, func(r parsed.Request) {
		if r.Timed() {
			origin = min(origin, r.Start)
		}
	}, parsed.Succeeded, parsed.Failed)

	lanes := partition(sets, byLabels)
	slices.SortStableFunc(lanes, func(a, b []*requestSet) int {
		return cmp.Compare(countRows(b, parsed.Succeeded), countRows(a, parsed.Succeeded))
	})
	timeline := facts.Timeline{Omitted: max(0, len(lanes)-maxLanes)}
	for _, laneSets := range lanes[:min(len(lanes), maxLanes)] {
		lane := facts.Lane{
			Scenario:  laneSets[0].owner.Scenario,
			Instance:  laneSets[0].instance,
			Succeeded: thin(points(laneSets, parsed.Succeeded, origin)),
			Failed:    thin(points(laneSets, parsed.Failed, origin)),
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

// points has one point for each request with times, in order of start.
func points(sets []*requestSet, outcome parsed.Outcome, origin float64) []facts.Point {
	all := make([]facts.Point, 0, countRows(sets, outcome))
	eachRow(sets, func(r parsed.Request) {
		if math.IsNaN(r.Latency) {
			r.Latency = r.End - r.Start
		}
		if r.Timed() {
			all = append(all, facts.Point{Start: r.Start - origin, Latency: r.Latency, Count: 1})
		}
	}, outcome)
	slices.SortFunc(all, func(a, b facts.Point) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

// thin averages neighbours until few enough points are left. The first stays on its own, so that a cold start shows.
func thin(all []facts.Point) []facts.Point {
	if len(all) <= maxLanePoints {
		return all
	}
	thinned := []facts.Point{all[0]}
	rest := all[1:]
	for neighbours := range slices.Chunk(rest, divideUp(len(rest), maxLanePoints-1)) {
		mean := facts.Point{Count: len(neighbours)}
		for _, p := range neighbours {
			mean.Start += p.Start / float64(len(neighbours))
			mean.Latency += p.Latency / float64(len(neighbours))
		}
		thinned = append(thinned, mean)
	}
	return thinned
}
