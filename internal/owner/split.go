package owner

import (
	"slices"

	"stallwatch/internal/logtime"
	"stallwatch/internal/stats"
)

const (
	// Time zones run from UTC-12 to UTC+14 in quarters of an hour.
	zoneStep, westmost, eastmost = 15 * 60, -12 * 3600, 14 * 3600
	// zoneSample is how many moments each zone is tried on.
	zoneSample = 2000
)

// Moment is when something in a file happened: Lead seconds before its timestamp.
type Moment struct {
	Stamp logtime.Stamp
	Lead  float64
}

// Share is the owner of one moment.
type Share struct {
	Owner
	// Warmup says that only warm-up requests were running.
	Warmup bool
}

// lane is when one owner's measured requests, or its warm-up, ran.
type lane struct {
	Share
	busy stats.Cover[float64]
}

// Split finds the owner of each of a file's n moments. The file's time zone is
// taken to be any that puts the most moments inside requests. A moment that could
// belong to several owners, in one such zone or across them, keeps only what they have in common.
func (c Claim) Split(n int, moment func(int) Moment) func(int) Share {
	fallback := Share{Owner: c.Owner}
	lanes := c.lanes()
	if len(lanes) == 0 || (len(lanes) == 1 && lanes[0].Share == fallback) {
		return func(int) Share { return fallback }
	}
	near := lanes[0].busy[0].Start
	window := func(i int) (from, to float64, known bool) {
		m := moment(i)
		if !m.Stamp.Known() {
			return 0, 0, false
		}
		from = m.Stamp.Near(near) - m.Lead
		return from, from + float64(m.Stamp.Resolution), true
	}
	zones := bestZones(lanes, n, window)

	return func(i int) Share {
		from, to, known := window(i)
		if !known {
			return fallback
		}
		share, found := fallback, false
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
		return share
	}
}

func common(a, b Share) Share {
	a.Warmup = a.Warmup && b.Warmup
	if a.Deployment != b.Deployment {
		a.Owner = Owner{}
	}
	if a.Scenario != b.Scenario {
		a.Scenario = ""
	}
	return a
}

func (c Claim) lanes() []lane {
	var lanes []lane
	add := func(share Share, busy stats.Cover[float64]) {
		if len(busy) == 0 {
			return
		}
		at := slices.IndexFunc(lanes, func(l lane) bool { return l.Share == share })
		if at < 0 {
			at, lanes = len(lanes), append(lanes, lane{Share: share})
		}
		lanes[at].busy = append(lanes[at].busy, busy...)
	}
	for _, work := range c.works {
		measured, warmup := work.Busy()
		add(Share{Owner: work.Owner}, measured)
		add(Share{Owner: work.Owner, Warmup: true}, warmup)
	}
	for i := range lanes {
		lanes[i].busy = stats.Union(lanes[i].busy)
	}
	return lanes
}

// bestZones returns the offsets from UTC that fit best, or none if the best
// puts under a quarter of the moments inside requests, as in a log of another day.
func bestZones(lanes []lane, n int, window func(int) (from, to float64, known bool)) []float64 {
	var all []stats.Span[float64]
	for _, l := range lanes {
		all = append(all, l.busy...)
	}
	busy := stats.Union(all)

	var sample []stats.Span[float64]
	for k := range min(n, zoneSample) {
		if from, to, known := window(k * (n - 1) / max(1, min(n, zoneSample)-1)); known {
			sample = append(sample, stats.Span[float64]{Start: from, End: to})
		}
	}
	var zones []float64
	best := max(1, (len(sample)+3)/4)
	for zone := float64(westmost); zone <= eastmost; zone += zoneStep {
		inside := 0
		for _, s := range sample {
			if busy.Touches(s.Start-zone, s.End-zone) {
				inside++
			}
		}
		if inside > best {
			best, zones = inside, nil
		}
		if inside == best {
			zones = append(zones, zone)
		}
	}
	return zones
}
