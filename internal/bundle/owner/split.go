package owner

import (
	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/facts"
)

// slack is how many seconds a server's clock and a client's may differ by.
const slack = 1.5

// Moment is something in a file that lasted Seconds and ended at its timestamp.
type Moment struct {
	Stamp   logtime.Stamp
	Seconds float64
	// Weight is how strongly it shows that a request was running.
	Weight float64
}

// Share is the owner of one moment.
type Share struct {
	facts.Owner
	// Warmup says that only warm-up requests were running, or those that a label leaves out.
	Warmup bool
}

// Split finds the owner of each of a file's n moments, by the time of its middle.
// One that could belong to several owners keeps only what they have in common, and
// one outside every request has no scenario. Where the timestamps cannot be lined
// up with the requests, each has the owner that the path gives.
func (c Claim) Split(n int, moment func(int) Moment) func(int) Share {
	byPath := Share{Owner: c.Owner}
	var clock clock
	if moments := sample(n, moment); len(moments) > 0 && c.scope.schedule() != nil {
		clock = findClock(c.scope.schedule().requests, moments)
	}
	return func(i int) Share {
		m := moment(i)
		if len(clock.zones) == 0 || !m.Stamp.Known() {
			return byPath
		}
		middle := m.Stamp.Near(clock.near) - m.Seconds/2
		for _, margin := range []float64{0, slack} {
			share, found := c.scope.schedule().shareInZones(clock.zones, middle-margin, middle+float64(m.Stamp.Resolution)+margin)
			if found {
				return share
			}
		}
		return Share{Owner: facts.Owner{Deployment: c.Deployment}}
	}
}

// shareInZones returns what all have in common that were busy between two local times, in any of the zones, which rise.
//
// A long and regular run fits a hundred zones. They cannot have less in common than all the time from the
// first to the last has, so the search ends there. The outermost zones differ most, and are tried first.
func (s *schedule) shareInZones(zones []float64, from, to float64) (share Share, found bool) {
	last := len(zones) - 1
	least, isAnyBusy := s.shareAt(from-zones[last], to-zones[0])
	if !isAnyBusy || last == 0 {
		return least, isAnyBusy
	}
	for tried := range zones {
		zone := zones[tried/2]
		if tried%2 == 1 {
			zone = zones[last-tried/2]
		}
		inZone, isBusy := s.shareAt(from-zone, to-zone)
		if !isBusy {
			continue
		}
		if !found {
			share = inZone
		}
		share = common(share, inZone)
		found = true
		if share == least {
			break
		}
	}
	return share, found
}

func common(a, b Share) Share {
	a.Warmup = a.Warmup && b.Warmup
	if a.Deployment != b.Deployment {
		a.Owner = facts.Owner{}
	}
	if a.Scenario != b.Scenario {
		a.Scenario = ""
	}
	return a
}
