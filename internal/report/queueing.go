package report

import (
	"fmt"
	"slices"

	"stallwatch/internal/figure"
)

// An instance is queueing if its concurrency rose by the first factor, and its throughput by less than the second.
const (
	queueConcurrency = 1.4
	queueThroughput  = 1.1
)

// loads gives the load of each instance with times. A group that names none counts as one.
func loads(g *Group) []Instance {
	instances := g.Instances
	if len(instances) == 0 {
		instances = []Instance{{Load: g.Load}}
	}
	return slices.DeleteFunc(slices.Clone(instances), func(i Instance) bool { return i.Concurrency == nil || i.ActiveQPS == nil })
}

// typicalLoad is the mean over a group's instances. It is 0 without times.
type typicalLoad struct{ concurrency, qps float64 }

// typicalLoad is computed once, since every instance of every other deployment asks for its baseline's.
func (g *Group) typicalLoad() typicalLoad {
	if g.typical == nil {
		g.typical = &typicalLoad{}
		instances := loads(g)
		for _, instance := range instances {
			g.typical.concurrency += *instance.Concurrency / float64(len(instances))
			g.typical.qps += *instance.ActiveQPS / float64(len(instances))
		}
	}
	return *g.typical
}

// secondsOnBaseline is how long one of the baseline's instances would need for an instance's requests.
func secondsOnBaseline(g *Group, instance Instance) float64 {
	requests := *instance.ActiveQPS * *instance.ActiveS
	return requests / g.base.typicalLoad().qps
}

// instanceLoad is an instance's concurrency, and its throughput against a baseline instance's.
// On a mixed host its other scenarios count too, since they wait in the same queue.
func instanceLoad(g *Group, instance Instance) (concurrency, throughput float64) {
	host := g.host
	whole := host.Load
	if instance.Instance != "" {
		whole = newLoad(host.byInstance[instance.Instance])
	}
	if !g.Mixed() || whole.Concurrency == nil || *whole.Concurrency <= *instance.Concurrency*mixedOverlap {
		return *instance.Concurrency, secondsOnBaseline(g, instance) / *instance.ActiveS
	}
	if host.secondsAtBaseline == nil {
		host.secondsAtBaseline = map[string]float64{}
		for _, other := range host.groups {
			for _, each := range loads(other) {
				host.secondsAtBaseline[each.Instance] += secondsOnBaseline(other, each)
			}
		}
	}
	return *whole.Concurrency, host.secondsAtBaseline[instance.Instance] / *whole.ActiveS
}

func (rules caveatRules) queueing() (text string) {
	// At one fixed rate, slower answers alone put more requests in flight, and throughput cannot rise.
	if load := rules.Head.facts.Demand; load.Rate > 0 && load.Equal(rules.Base.facts.Demand) {
		return ""
	}
	usual := rules.Base.typicalLoad().concurrency
	worst := queueConcurrency * usual
	for _, instance := range loads(rules.Head) {
		concurrency, throughput := instanceLoad(rules.Head, instance)
		if usual == 0 || concurrency < worst || throughput >= queueThroughput {
			continue
		}
		worst = concurrency
		rose := fmt.Sprintf("%s had %s requests in flight, against %s on %s, for %s the throughput.",
			rules.name(rules.Head), figure.Number(concurrency), figure.Number(usual), rules.name(rules.Base), figure.Times(throughput))
		text = rose + " If they went to one instance, the added latency is a queue; the rows do not say."
		if instance.Instance != "" {
			text = fmt.Sprintf("Instance %s of %s Requests waited in a queue, which is not contention between instances.", instance.Instance, rose)
		}
	}
	return text
}
