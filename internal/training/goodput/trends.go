package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
)

const (
	// A curve is cut into this many parts, and judged by their medians.
	trendParts = 5

	slowdownSteps = 100
	slowdownShare = 0.2
	leastSlowdown = 0.005 // seconds

	growthShare = 0.1
	leastGrowth = 200e6 // bytes
)

// trend gives the middle and the median of each part of a series, or nil if it has too few bins.
func (s *series) trend(value func(bin) float64) (xs, medians []float64) {
	if len(s.Bins) < 2*trendParts {
		return nil, nil
	}
	for part := range trendParts {
		bins := s.Bins[part*len(s.Bins)/trendParts : (part+1)*len(s.Bins)/trendParts]
		var values []float64
		for _, b := range bins {
			values = append(values, value(b))
		}
		slices.Sort(values)
		xs = append(xs, float64(bins[len(bins)/2].Index<<s.Shift))
		medians = append(medians, values[len(values)/2])
	}
	return xs, medians
}

// meanButLongest keeps one spike in a bin from passing for a trend.
func meanButLongest(b bin) float64 {
	if b.Count < 2 {
		return b.Max
	}
	return (b.Sum - b.Max) / float64(b.Count-1)
}

// latestSteps is the curve of the last attempt that has steps enough. A restart may have other work in each step.
func (rank *rankAccounts) latestSteps() *series {
	for _, begun := range slices.Backward(slices.Sorted(maps.Keys(rank.AttemptSteps))) {
		if steps := rank.AttemptSteps[begun]; steps.total().Count >= slowdownSteps {
			return steps
		}
	}
	return &series{}
}

func slowdown(run *runView) *Finding {
	if len(run.ranks) == 0 {
		return nil
	}
	at, medians := run.ranks[0].accounts.latestSteps().trend(meanButLongest)
	if medians == nil {
		return nil
	}
	first, last := medians[0], medians[trendParts-1]
	rise := last - first
	for i := 1; i < trendParts; i++ {
		if medians[i] < medians[i-1]-rise/10 { // it came down again, so it varies rather than drifts
			return nil
		}
	}
	isLasting := medians[trendParts-2]-first >= rise/4
	if first <= 0 || rise < max(slowdownShare*first, leastSlowdown) || !isLasting {
		return nil
	}
	return &Finding{Text: fmt.Sprintf("Steps are getting slower: from %s around step %.0f to %s around step %.0f, which is %s more.",
		figure.Seconds(first), at[0], figure.Seconds(last), at[trendParts-1], figure.Percent(rise/first))}
}

// memoryLog is what the trainers under one agent hold of their host's memory. It is kept under the lowest of their ranks.
type memoryLog struct {
	Source string // of the latest agent, since a restart frees everything
	Held   series
	Room   latestValue
}

func (m *memoryLog) add(record *span.Record) {
	if record.Source != m.Source {
		if record.Start < m.Room.At {
			return
		}
		*m = memoryLog{Source: record.Source, Held: series{Shift: 29}}
	}
	m.Held.add(record.Start, record.Value, 1)
	if record.Start >= m.Room.At {
		room, isKnown := jsonscan.Float(record.Attr("room"))
		m.Room = latestValue{Known: isKnown, At: record.Start, Value: room}
	}
}

// growth is by how many bytes a curve of memory has risen, and how many a second it does of late. Both are 0 unless it
// rises all the way: a cache that fills and then stays is no leak.
func growth(held *series) (bytes, rate float64) {
	at, medians := held.trend(func(b bin) float64 { return b.Min })
	if medians == nil {
		return 0, 0
	}
	const last = trendParts - 1
	bytes = medians[last] - medians[0]
	for i := 1; i <= last; i++ {
		if medians[i]-medians[i-1] < bytes/(4*trendParts) {
			return 0, 0
		}
	}
	if bytes < max(leastGrowth, growthShare*medians[0]) {
		return 0, 0
	}
	return bytes, (medians[last] - medians[last-2]) / (at[last] - at[last-2]) * 1e9
}

func memoryGrowth(run *runView) *Finding {
	var soonest *Finding
	var least float64
	for i := range run.ranks {
		v := &run.ranks[i]
		log := &v.accounts.Memory
		bytes, rate := growth(&log.Held)
		if rate <= 0 || (soonest != nil && log.Room.Value/rate >= least) {
			continue
		}
		least = log.Room.Value / rate
		soonest = &Finding{Text: fmt.Sprintf("The trainers' memory on %s keeps growing: by %s so far, and lately by %s a minute.",
			cmp.Or(v.Host, "their host"), figure.Bytes(int64(bytes)), figure.Bytes(int64(60*rate)))}
		if log.Room.Known {
			soonest.Text += fmt.Sprintf(" At that rate the %s left at the last sample would last about %s.", figure.Bytes(int64(log.Room.Value)), Duration(least))
		}
	}
	return soonest
}
