package facts

import (
	"cmp"
	"math"
	"slices"

	"stallwatch/internal/label"
	"stallwatch/internal/results"
)

const (
	maxLanes      = 32
	maxLanePoints = 120
)

// Timeline is one deployment's requests over time, thinned to what a chart can show.
type Timeline struct {
	Lanes []Lane `json:"lanes"`
	// Omitted counts the lanes beyond the largest few dozen.
	Omitted int `json:"omitted"`
}

// Lane is one instance's requests in one scenario.
type Lane struct {
	Scenario  string  `json:"scenario"`
	Instance  string  `json:"instance"`
	Succeeded []Point `json:"succeeded"`
	Failed    []Point `json:"failed"`
}

// Point is the mean of Count consecutive requests.
type Point struct {
	Start   float64 `json:"start_s"` // after the deployment's first request
	Latency float64 `json:"latency_s"`
	Count   int     `json:"count"`
}

// TimelineName is the attachment that holds a deployment's Timeline.
func TimelineName(deployment string) string { return "timeline/" + deployment }

func newTimeline(parts []*part) Timeline {
	origin := math.Inf(1)
	each(parts, func(r results.Request) {
		if r.Timed() {
			origin = min(origin, r.Start)
		}
	}, results.Succeeded, results.Failed)

	sets := partition(parts, func(p *part) [2]string { return [2]string{p.owner.Scenario, p.instance} })
	slices.SortStableFunc(sets, func(a, b []*part) int { return cmp.Compare(count(b, results.Succeeded), count(a, results.Succeeded)) })
	timeline := Timeline{Omitted: max(0, len(sets)-maxLanes)}
	for _, of := range sets[:min(len(sets), maxLanes)] {
		lane := Lane{of[0].owner.Scenario, of[0].instance, points(of, results.Succeeded, origin), points(of, results.Failed, origin)}
		if len(lane.Succeeded)+len(lane.Failed) > 0 {
			timeline.Lanes = append(timeline.Lanes, lane)
		}
	}
	slices.SortFunc(timeline.Lanes, func(a, b Lane) int {
		return cmp.Or(cmp.Compare(a.Scenario, b.Scenario), label.Natural(a.Instance, b.Instance))
	})
	return timeline
}

func points(parts []*part, outcome results.Outcome, origin float64) []Point {
	all := make([]Point, 0, count(parts, outcome))
	each(parts, func(r results.Request) {
		if math.IsNaN(r.Latency) {
			r.Latency = r.End - r.Start
		}
		if r.Timed() {
			all = append(all, Point{r.Start - origin, r.Latency, 1})
		}
	}, outcome)
	slices.SortFunc(all, func(a, b Point) int { return cmp.Compare(a.Start, b.Start) })
	if len(all) <= maxLanePoints {
		return all
	}
	// The first request stays on its own, so that a cold start shows.
	thinned := []Point{all[0]}
	for run := range slices.Chunk(all[1:], (len(all)-2)/(maxLanePoints-1)+1) {
		mean := Point{Count: len(run)}
		for _, p := range run {
			mean.Start += p.Start / float64(len(run))
			mean.Latency += p.Latency / float64(len(run))
		}
		thinned = append(thinned, mean)
	}
	return thinned
}
