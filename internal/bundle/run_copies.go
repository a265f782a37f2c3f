package bundle

import (
	"stallwatch/internal/bundle/parsed"
)

// runFigures are the same only for one and the same run. Those that a run lacks are 0.
type runFigures struct {
	parsed.Counts
	duration, latency, ttft float64
	rowHash                 uint64
}

func figuresOfSummary(s *parsed.Summary) runFigures {
	orZero := func(x *float64) float64 {
		if x == nil {
			return 0
		}
		return *x
	}
	return runFigures{Counts: s.Counts, duration: orZero(s.Duration), latency: orZero(s.Latency.Mean), ttft: orZero(s.TTFT.Mean)}
}

// figuresOfRun also says whether they can tell the run from another. Mere counts cannot.
func figuresOfRun(set *requestSet) (figures runFigures, telling bool) {
	hasSuccessRows := len(set.Requests[parsed.Succeeded]) > 0
	if hasSuccessRows || set.run.Summary == nil {
		return runFigures{Counts: set.run.Counts(), rowHash: fingerprintOf(set).hash}, hasSuccessRows
	}
	figures = figuresOfSummary(set.run.Summary)
	return figures, figures.latency != 0 || figures.duration != 0
}

// leaveOutCopiedRuns leaves out a run that another file has under the same labels, as a copy or an earlier backup does.
func leaveOutCopiedRuns(runs []*requestSet) {
	type runKey struct {
		runFigures
		deployment, instance string
	}
	firstWith := map[runKey]*requestSet{}
	for _, set := range runs {
		figures, telling := figuresOfRun(set)
		key := runKey{figures, set.owner.Deployment, set.instance}
		first := firstWith[key]
		switch {
		case first == nil:
			firstWith[key] = set
		case first.file == set.file || !telling || !first.conditions.Demand.Equal(set.conditions.Demand):
		case first.owner != set.owner:
			set.file.Warn("has a run with the same figures as one in %s, but its path labels it differently, "+
				"so both count; remove it if it is a copy", first.file.Path)
		default:
			set.file.Warn("has a run that is also in %s, which was counted once", first.file.Path)
			set.leftOut = "it is a copy of a run in " + first.file.Path
		}
	}
}
