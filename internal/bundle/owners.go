package bundle

import (
	"slices"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

// ownerFinder says whose a log, trace or telemetry file is.
type ownerFinder struct {
	index    *owner.Index
	settings bundleSettings
}

// newOwnerFinder takes copies too, since a log beside a copy of some rows still belongs to those rows.
func newOwnerFinder(sets []*requestSet, settings bundleSettings) ownerFinder {
	var works []*owner.Work
	for _, set := range sets {
		if set.name != "" {
			works = append(works, &owner.Work{
				Owner: set.owner, File: set.file.Path, Instance: set.instance, LeftOut: set.stated.LeavesOut(), Requests: set.epochSpans,
			})
		}
	}
	return ownerFinder{index: owner.NewIndex(works), settings: settings}
}

func (f ownerFinder) statedOwner(e *entry) facts.Owner {
	stated := f.settings.stated(e, 0, parsed.Labels{})
	return facts.Owner{Deployment: stated.Deployment, Scenario: stated.Scenario}
}

func (f ownerFinder) claimOf(e *entry) owner.Claim { return f.index.Given(e.Path, f.statedOwner(e)) }

// counting drops the files that a label leaves out, and those that tell only of requests which it does.
func (f ownerFinder) counting(entries []*entry) []*entry {
	return slices.DeleteFunc(f.settings.counting(entries), func(e *entry) bool {
		needsOwner := len(e.Log.Records) > 0 || len(e.Samples) > 0 || e.traceSummary != nil
		return needsOwner && f.claimOf(e).IsLeftOut()
	})
}

// epochSpans are the times of the requests, where a log's timestamps can be compared with them.
func (s *requestSet) epochSpans() (measured, warmup []stats.Span[float64]) {
	if s.run != nil && s.run.Monotonic {
		return nil, nil
	}
	return spans(s.alone(), parsed.Succeeded, parsed.Failed), spans(s.alone(), parsed.Warmup)
}
