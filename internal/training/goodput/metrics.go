package goodput

import (
	"strings"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const (
	maxMetrics = 100
	maxSamples = 8192
)

// latestValue keeps the newest of a metric's values, in whatever order they arrive.
type latestValue struct {
	Known   bool
	Assumed bool // the sender guessed it
	At      int64
	Value   float64
	Note    string // why the sender doubts it
}

func (l *latestValue) note(record *span.Record) {
	if !l.Known || record.Start >= l.At {
		*l = latestValue{Known: true, Assumed: isSet(record, "assumed"), At: record.Start, Value: record.Value, Note: textAttr(record, "doubt")}
	}
}

// metric is one curve, over steps if its records have them and else over time.
type metric struct {
	Rank           int
	Last           latestValue
	ByStep, ByTime series
	GPU            int   // of a sample: the lowest index that its card was given
	Bits           int64 // every throttle reason that was seen
}

type sampleKey struct {
	Name, Host string
	// A card is known by its UUID where it has one, since each Slurm task may see its own card as GPU 0.
	UUID string
	GPU  int // -1 for the host, and for a card with a UUID
}

func (s *state) addMetric(rank *rankAccounts, record *span.Record) {
	switch record.Name {
	case trouble.WatchRecord:
		s.Watch.add(record)
		return
	case trouble.StartRecord:
		s.Watch.CommandStarted = max(s.Watch.CommandStarted, record.Start)
		return
	case trouble.MemoryRecord:
		rank.Memory.add(record)
		return
	case trouble.TallyRecord:
		s.addTally(record)
		return
	case trouble.XidRecord:
		s.addXid(record)
		return
	case DeletedRecord:
		s.WasDeleted = true
		return
	case "pause_s":
		if record.Attr("cause") != nil { // else it is a trainer's own metric
			rank.addPause(record)
			return
		}
	case "params":
		rank.Params.note(record)
		return
	case "peak_tflops":
		rank.Peak.note(record)
		return
	case "dropped_records":
		rank.Dropped += int64(min(max(record.Value, 0), 1e15)) // bounded, so that an absurd value cannot overflow
		return
	case "idle_source_s":
		rank.addIdleSource(record)
		return
	case "peer_wait_s":
		rank.PeerWait += reportedNS(record)
		return
	case "unclear_loop":
		rank.UnclearLoop.note(record)
		return
	case "saved":
		if record.Attr("save") != nil { // else it is a trainer's own metric
			s.SaveLog.addSave(record)
			return
		}
	case "loaded_saves":
		s.SaveLog.addLoad(record)
		return
	case "tokens":
		rank.pending = append(rank.pending, newItem(record, tokensItem, 0))
	case "samples":
		rank.pending = append(rank.pending, newItem(record, samplesItem, 0))
	case "flops":
		rank.pending = append(rank.pending, newItem(record, flopsItem, 0))
	case "c_enc", "u":
		rank.checkCache(record, encoderRule)
	case "c_txmod", "p":
		rank.checkCache(record, transmitterRule)
	}
	isSample := !record.HasStep && (strings.HasPrefix(record.Name, "gpu.") || strings.HasPrefix(record.Name, "host."))
	if isSample {
		s.addSample(record)
	} else {
		s.addToCurve(record)
	}
}

// addToCurve keeps a metric for only one rank: the lowest that reports it.
func (s *state) addToCurve(record *span.Record) {
	m := s.Metrics[record.Name]
	switch {
	case m == nil && len(s.Metrics) >= maxMetrics:
		s.Unlisted++
		return
	case m == nil || record.Rank < m.Rank:
		m = &metric{Rank: record.Rank}
		s.Metrics[record.Name] = m
	case record.Rank > m.Rank:
		return
	}
	m.Last.note(record)
	if record.HasStep {
		m.ByStep.add(record.Step, record.Value, 1)
	} else {
		m.ByTime.add(record.Start, record.Value, 1)
	}
}

func (s *state) addSample(record *span.Record) {
	gpu := -1
	if index, ok := jsonscan.Float(record.Attr("gpu")); ok {
		gpu = int(index)
	}
	key := sampleKey{Name: record.Name, Host: jsonscan.Text(record.Attr("host")), UUID: textAttr(record, "uuid"), GPU: -1}
	if key.UUID == "" {
		key.GPU = gpu
	}
	m := s.Samples[key]
	if m == nil {
		if len(s.Samples) >= maxSamples {
			s.Unlisted++
			return
		}
		m = &metric{GPU: gpu, ByTime: series{Shift: 30}} // 2^30 ns is about a second, so that GPUs sampled together share bins
		s.Samples[key] = m
	}
	m.GPU = min(m.GPU, gpu)
	m.ByTime.add(record.Start, record.Value, 1)
	if record.Name == ThrottleReasons {
		m.Bits |= int64(record.Value)
	}
}

// ThrottleReasons names the sample that holds NVML's bit mask.
const ThrottleReasons = "gpu.throttle_reasons"
