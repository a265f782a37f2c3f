package bundle

import (
	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

// ownerFinder says whose a log, trace or telemetry file is.
type ownerFinder struct {
	index    owner.Index
	settings bundleSettings
}

func newOwnerFinder(sets []*requestSet, settings bundleSettings) ownerFinder {
	works := make([]*owner.Work, len(sets))
	for i, set := range sets {
		works[i] = &owner.Work{Owner: set.owner, File: set.file.Path, Instance: set.instance, Requests: set.epochSpans}
	}
	return ownerFinder{index: owner.NewIndex(works), settings: settings}
}

func (f ownerFinder) claimOf(file string) owner.Claim {
	return f.index.Given(file, f.settings.stated(file).Owner)
}

// epochSpans are the times of the requests, where a log's timestamps can be compared with them.
func (s *requestSet) epochSpans() (measured, warmup []stats.Span[float64]) {
	if s.run != nil && s.run.Monotonic {
		return nil, nil
	}
	return spans(s.alone(), parsed.Succeeded, parsed.Failed), spans(s.alone(), parsed.Warmup)
}
