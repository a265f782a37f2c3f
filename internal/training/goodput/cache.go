package goodput

import (
	"maps"
	"slices"

	"stallwatch/internal/training/span"
)

// cacheRule says that a step computes something no more often than it has distinct inputs, if its cache works.
// The trainer reports both numbers as metrics, which may arrive in either order.
type cacheRule struct {
	count, bound string
	// These are their places in cacheCounters.
	countAt, boundAt int
}

var (
	encoderRule     = cacheRule{count: "c_enc", bound: "u", countAt: 0, boundAt: 1}
	transmitterRule = cacheRule{count: "c_txmod", bound: "p", countAt: 2, boundAt: 3}
)

// cacheCounters holds each of a step's counters until the other one of its rule has arrived.
type cacheCounters struct{ Values [4]latestValue }

// maxWaitingSteps bounds the memory for a trainer that reports only one counter of a rule.
const maxWaitingSteps = 4096

// cacheBreach is a step in which the counter Name had a Value above the Bound that the counter Limit gave.
type cacheBreach struct {
	Step         int64
	Name, Limit  string
	Value, Bound float64
}

func (rank *rankAccounts) checkCache(record *span.Record, rule cacheRule) {
	waiting := rank.Counters[record.Step]
	if waiting == nil {
		waiting = &cacheCounters{}
		rank.Counters[record.Step] = waiting
	}
	count := &waiting.Values[rule.countAt]
	bound := &waiting.Values[rule.boundAt]
	if record.Name == rule.count {
		count.note(record)
	} else {
		bound.note(record)
	}
	if count.Known && bound.Known {
		if count.Value > bound.Value {
			rank.noteBreach(cacheBreach{Step: record.Step, Name: rule.count, Limit: rule.bound, Value: count.Value, Bound: bound.Value})
		}
		*count = latestValue{}
		*bound = latestValue{}
	}

	if *waiting == (cacheCounters{}) {
		delete(rank.Counters, record.Step)
	} else if len(rank.Counters) > maxWaitingSteps {
		oldestHalf := slices.Sorted(maps.Keys(rank.Counters))[:maxWaitingSteps/2]
		for _, step := range oldestHalf {
			delete(rank.Counters, step)
		}
	}
}

func (rank *rankAccounts) noteBreach(breach cacheBreach) {
	if rank.Breaches == 0 || breach.Step < rank.Breach.Step {
		rank.Breach = breach
	}
	rank.Breaches++
}
