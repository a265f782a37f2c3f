package report

import (
	"cmp"
	"fmt"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

const (
	// Traces cover the same work if this much of each side's kernel time is in kernels that both have.
	commonWork    = 0.5
	listedKernels = 10
)

// byShortName sums kernels under the names that both profilers agree on.
func byShortName(kernels []gpu.Total) gpu.Totals {
	totals := gpu.Totals{}
	for _, k := range kernels {
		totals.Add(gpu.ShortName(k.Name), k)
	}
	return totals
}

// computeByName leaves communication out: that one side has more of it is a finding, not other work.
func (p *profile) computeByName() gpu.Totals {
	if p.compute == nil {
		p.compute = byShortName(p.kernels)
		for name := range p.compute {
			if gpu.Classify(name) != gpu.Compute {
				delete(p.compute, name)
			}
		}
	}
	return p.compute
}

func (rules caveatRules) differentWork() string {
	if !rules.Traced() || rules.TraceDiff.hasCommonOperators() {
		return ""
	}
	for _, sides := range [][2]*Group{{rules.Head, rules.Base}, {rules.Base, rules.Head}} {
		var all, common int64
		others := sides[1].profile.computeByName()
		for name, k := range sides[0].profile.computeByName() {
			all += k.Time
			if others[name].Count > 0 {
				common += k.Time
			}
		}
		if share := float64(common) / float64(all); share < commonWork {
			return fmt.Sprintf("Only %s of the compute in the traces of %s is in kernels that %s also ran, so they cover different work.", figure.Percent(share), rules.name(sides[0]), rules.name(sides[1]))
		}
	}
	return ""
}

// KernelDelta is how much longer one call of a kernel takes than on the baseline.
type KernelDelta struct {
	Name          string  `json:"name"`
	BaselineCalls int     `json:"baseline_calls"`
	Calls         int     `json:"calls"`
	BaselineUS    float64 `json:"baseline_us"`
	MeanUS        float64 `json:"mean_us"`
	AddedUS       float64 `json:"added_us"`
}

func (k KernelDelta) sentence() string {
	return fmt.Sprintf("A call of %s takes %s, up from %s.", clip(gpu.Title(k.Name)), figure.Seconds(k.MeanUS/1e6), figure.Seconds(k.BaselineUS/1e6))
}

// kernelDeltas lists the kernels that slowed most per call.
func kernelDeltas(base, head *profile) []KernelDelta {
	deltas := []KernelDelta{}
	if base == nil || head == nil {
		return deltas
	}
	before, after := gpu.Totals{}, head.kernels
	for _, k := range base.kernels {
		before[k.Name] = k
	}
	// The two profilers spell template arguments differently.
	if (base.traces[0].Kind == facts.KindTorchTrace) != (head.traces[0].Kind == facts.KindTorchTrace) {
		before = byShortName(base.kernels)
		after = byShortName(head.kernels).Sorted()
	}
	for _, k := range after {
		if b, both := before[k.Name]; both {
			was := micros(b.Time) / float64(b.Count)
			is := micros(k.Time) / float64(k.Count)
			if is-was >= 0.001 {
				deltas = append(deltas, KernelDelta{Name: k.Name, BaselineCalls: b.Count, Calls: k.Count, BaselineUS: was, MeanUS: is, AddedUS: is - was})
			}
		}
	}
	slices.SortStableFunc(deltas, func(a, b KernelDelta) int { return cmp.Compare(b.AddedUS, a.AddedUS) })
	return deltas[:min(len(deltas), listedKernels)]
}
