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
func typicalLoad(g *Group) (concurrency, qps float64) {
	instances := loads(g)
	for _, instance := range instances {
		concurrency += *instance.Concurrency / float64(len(instances))
		qps += *instance.ActiveQPS / float64(len(instances))
	}
	return concurrency, qps
}

// instanceLoad is an instance's concurrency, and its throughput against a baseline instance's.
// On a mixed host its other scenarios count too, since they wait in the same queue.
func instanceLoad(g *Group, instance Instance) (concurrency, throughput float64) {
	load, groups := g.host.Load, g.host.groups
	if instance.Instance != "" {
		load = newLoad(g.host.byInstance[instance.Instance])
	}
	if !g.Mixed() || load.Concurrency == nil || *load.Concurrency <= *instance.Concurrency*mixedOverlap {
		load = instance.Load
		groups = []*Group{g}
	}
	baselineSeconds := 0.0
	for _, other := range groups {
		for _, same := range loads(other) {
			if same.Instance == instance.Instance {
				_, qps := typicalLoad(other.base)
				baselineSeconds += *same.ActiveQPS * *same.ActiveS / qps
			}
		}
	}
	return *load.Concurrency, baselineSeconds / *load.ActiveS
}

func (rules caveatRules) queueing() (text string) {
	usual, _ := typicalLoad(rules.Base)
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
