package owner

import (
	"slices"

	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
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
	// Warmup says that only warm-up requests were running.
	Warmup bool
}

// lane is when one owner's measured requests, or its warm-up, ran.
type lane struct {
	Share
	busy stats.Cover[float64]
}

// Split finds the owner of each of a file's n moments, by the time of its middle.
// One that could belong to several owners keeps only what they have in common, and
// one outside every request has no scenario. Where the timestamps cannot be lined
// up with the requests, each has the owner that the path gives.
func (c Claim) Split(n int, moment func(int) Moment) func(int) Share {
	byPath := Share{Owner: c.Owner}
	var (
		lanes    []lane
		clock    clock
		requests []stats.Span[float64]
	)
	if moments := sample(n, moment); len(moments) > 0 {
		lanes, requests = c.lanes()
		if lanes != nil {
			clock = findClock(requests, moments)
		}
	}
	return func(i int) Share {
		m := moment(i)
		if len(clock.zones) == 0 || !m.Stamp.Known() {
			return byPath
		}
		middle := m.Stamp.Near(clock.near) - m.Seconds/2
		for _, margin := range []float64{0, slack} {
			share, found := shareAt(lanes, clock.zones, middle-margin, middle+float64(m.Stamp.Resolution)+margin)
			if found {
				return share
			}
		}
		return Share{Owner: facts.Owner{Deployment: c.Deployment}}
	}
}

// shareAt returns what all lanes have in common that were busy between two local times, in any of the zones.
func shareAt(lanes []lane, zones []float64, from, to float64) (share Share, found bool) {
	for _, zone := range zones {
		for _, l := range lanes {
			if !l.busy.Touches(from-zone, to-zone) {
				continue
			}
			if !found {
				share, found = l.Share, true
			}
			share = common(share, l.Share)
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

// lanes returns when each owner was busy, and the times of every request.
// It returns nothing if some rows have no times, since any moment could then be theirs.
func (c Claim) lanes() (lanes []lane, requests []stats.Span[float64]) {
	add := func(share Share, spans []stats.Span[float64]) {
		at := slices.IndexFunc(lanes, func(l lane) bool { return l.Share == share })
		if at < 0 {
			at = len(lanes)
			lanes = append(lanes, lane{Share: share})
		}
		lanes[at].busy = append(lanes[at].busy, spans...)
		requests = append(requests, spans...)
	}
	for _, work := range c.works {
		measured, warmup := work.Requests()
		if len(measured)+len(warmup) == 0 {
			return nil, nil
		}
		add(Share{Owner: work.Owner}, measured)
		add(Share{Owner: work.Owner, Warmup: true}, warmup)
	}
	for i := range lanes {
		lanes[i].busy = stats.Union(lanes[i].busy)
	}
	return lanes, requests
}
