package owner

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"stallwatch/internal/stats"
)

// schedule says when the requests of some works ran, and whose they were.
type schedule struct {
	requests requestIndex
	// stretches are sorted by their start.
	stretches []stretch
}

// stretch is a time in which one share was busy, and sums up those that began before it.
// So one search tells who was busy at a moment, however many owners there are.
type stretch struct {
	start float64
	// end is the latest so far, and share is whose that is.
	end   float64
	share *Share
	// These are the latest ends among the other deployments, the other owners, and the measured requests.
	otherDeployment, otherOwner, measured float64
}

// newSchedule returns nil if some rows have no times, since any moment could then be theirs.
func newSchedule(works []*Work) *schedule {
	spansOf := map[Share][]stats.Span[float64]{}
	var requests []stats.Span[float64]
	for _, work := range works {
		measured, warmup := work.Requests()
		if len(measured)+len(warmup) == 0 {
			return nil
		}
		add := func(share Share, spans []stats.Span[float64]) {
			spansOf[share] = append(spansOf[share], spans...)
			requests = append(requests, spans...)
		}
		add(Share{Owner: work.Owner, Warmup: work.LeftOut}, measured)
		add(Share{Owner: work.Owner, Warmup: true}, warmup)
	}
	if len(requests) == 0 {
		return nil
	}
	var stretches []stretch
	for share, spans := range spansOf {
		for _, span := range stats.Union(spans) {
			stretches = append(stretches, stretch{start: span.Start, end: span.End, share: &share})
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.start, b.start) })
	never := math.Inf(-1)
	soFar := stretch{end: never, share: stretches[0].share, otherDeployment: never, otherOwner: never, measured: never}
	for i, next := range stretches {
		soFar.add(next)
		stretches[i] = soFar
	}
	return &schedule{requests: newRequestIndex(requests), stretches: stretches}
}

func (s *stretch) add(next stretch) {
	s.start = next.start
	earlierEnd := min(s.end, next.end)
	if next.share.Deployment != s.share.Deployment {
		s.otherDeployment = max(s.otherDeployment, earlierEnd)
	}
	if next.share.Owner != s.share.Owner {
		s.otherOwner = max(s.otherOwner, earlierEnd)
	}
	if !next.share.Warmup {
		s.measured = max(s.measured, next.end)
	}
	if next.end > s.end {
		s.end = next.end
		s.share = next.share
	}
}

// shareAt returns what all have in common that were busy at any time between two others.
func (s *schedule) shareAt(from, to float64) (share Share, found bool) {
	begun := sort.Search(len(s.stretches), func(i int) bool { return s.stretches[i].start > to })
	if begun == 0 || s.stretches[begun-1].end < from {
		return share, false
	}
	last := s.stretches[begun-1]
	share.Warmup = last.measured < from
	if last.otherDeployment < from {
		share.Deployment = last.share.Deployment
	}
	if last.otherOwner < from {
		share.Scenario = last.share.Scenario
	}
	return share, true
}
