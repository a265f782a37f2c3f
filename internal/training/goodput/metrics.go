package goodput

import (
	"maps"
	"slices"
	"strings"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
)

const (
	maxMetrics = 100
	maxSamples = 8192
	// maxOpenCounters bounds the steps whose cache counters still wait for their other half.
	maxOpenCounters = 4096
)

// latest is a value of which the newest counts.
type latest struct {
	Known, Assumed bool
	At             int64
	Value          float64
}

func (l *latest) note(record *span.Record) {
	if !l.Known || record.Start >= l.At {
		*l = latest{true, string(record.Attr("assumed")) == "true", record.Start, record.Value}
	}
}

// metric is one curve, over steps if its records have them and else over time.
type metric struct {
	Rank           int
	Last           latest
	ByStep, ByTime series
	Bits           int64 // every throttle reason that was seen
}

type sampleKey struct {
	Name, Host string
	GPU        int // -1 for the host
}

func (s *state) addMetric(k *rank, record *span.Record) {
	switch record.Name {
	case "params":
		k.Params.note(record)
		return
	case "peak_tflops":
		k.Peak.note(record)
		return
	case "dropped_records":
		k.Dropped += int64(min(max(record.Value, 0), 1e15))
		return
	case "tokens":
		k.pending = append(k.pending, newItem(record, tokensItem, 0))
	case "flops":
		k.pending = append(k.pending, newItem(record, flopsItem, 0))
	case "c_enc", "u", "c_txmod", "p":
		k.checkCache(record)
	}
	if !record.HasStep && (strings.HasPrefix(record.Name, "gpu.") || strings.HasPrefix(record.Name, "host.")) {
		s.addSample(record)
		return
	}
	m := s.Metrics[record.Name]
	switch {
	case m == nil && len(s.Metrics) >= maxMetrics:
		s.Unlisted++
		return
	case m == nil || record.Rank < m.Rank: // a metric is the lowest rank's that reports it
		m = &metric{Rank: record.Rank}
		s.Metrics[record.Name] = m
	case record.Rank > m.Rank:
		return
	}
	if m.Last.note(record); record.HasStep {
		m.ByStep.add(record.Step, record.Value, 1)
	} else {
		m.ByTime.add(record.Start, record.Value, 1)
	}
}

func (s *state) addSample(record *span.Record) {
	key := sampleKey{record.Name, jsonscan.Text(record.Attr("host")), -1}
	if index, ok := jsonscan.Float(record.Attr("gpu")); ok {
		key.GPU = int(index)
	}
	m := s.Samples[key]
	if m == nil {
		if len(s.Samples) >= maxSamples {
			s.Unlisted++
			return
		}
		m = &metric{ByTime: series{Shift: 30}} // about a second, so that GPUs sampled together share bins
		s.Samples[key] = m
	}
	m.ByTime.add(record.Start, record.Value, 1)
	if record.Name == ThrottleReasons {
		m.Bits |= int64(record.Value)
	}
}

// ThrottleReasons names the sample that holds NVML's bit mask.
const ThrottleReasons = "gpu.throttle_reasons"

// counters are a step's c_enc, u, c_txmod and p, until each has met its other half.
type counters struct{ Values [4]latest }

// breach is a step that did more work than its cache allows.
type breach struct {
	Step         int64
	Name, Limit  string
	Value, Bound float64
}

var counterNames = []string{"c_enc", "u", "c_txmod", "p"}

func (k *rank) checkCache(record *span.Record) {
	c := k.Counters[record.Step]
	if c == nil {
		c = &counters{}
		k.Counters[record.Step] = c
	}
	i := slices.Index(counterNames, record.Name)
	c.Values[i].note(record)
	if count, bound := &c.Values[i&^1], &c.Values[i|1]; count.Known && bound.Known {
		if count.Value > bound.Value {
			if k.Breaches++; k.Breaches == 1 || record.Step < k.Breach.Step {
				k.Breach = breach{record.Step, counterNames[i&^1], counterNames[i|1], count.Value, bound.Value}
			}
		}
		*count, *bound = latest{}, latest{}
	}
	if *c == (counters{}) {
		delete(k.Counters, record.Step)
	} else if len(k.Counters) > maxOpenCounters {
		for _, step := range slices.Sorted(maps.Keys(k.Counters))[:maxOpenCounters/2] {
			delete(k.Counters, step)
		}
	}
}
