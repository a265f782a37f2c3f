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
	// dominantShare is how much of its span makes one gap dominate a trace.
	dominantShare = 1.0 / 3
	// Traces cover the same work if this much of each side's kernel time is in kernels that both have.
	commonWork = 0.5
	// hiddenByGraphs is the share of kernel time in CUDA graphs that is worth a note.
	hiddenByGraphs = 0.1
	listedKernels  = 10
)

// profile is some traces taken together.
type profile struct {
	traces  []*Trace
	devices int
	span    float64 // summed, in microseconds
	shares  [4]float64
	kernels []gpu.Total
	waits   []Wait
	compute gpu.Totals // see computeByName
}

// newProfile returns nil if the traces have no GPU time.
func newProfile(traces []*Trace, waits []Wait) *profile {
	p := &profile{}
	var parts [4]float64
	for _, t := range traces {
		for _, d := range t.Devices {
			p.devices, p.span = p.devices+1, p.span+d.SpanUS
			for i, part := range d.parts() {
				parts[i] += part
			}
		}
		if len(t.Devices) > 0 {
			p.traces = append(p.traces, t)
		}
	}
	if p.span == 0 {
		return nil
	}
	p.shares = sharesOf(parts)
	for _, w := range waits {
		if slices.ContainsFunc(traces, func(t *Trace) bool { return t.Path == w.Path }) {
			p.waits = append(p.waits, w)
		}
	}
	return p
}

// shareOf sums one list of totals over the devices, as shares of the span.
func (p *profile) shareOf(totals func(Device) []Total) map[string]float64 {
	shares := map[string]float64{}
	for _, t := range p.traces {
		for _, d := range t.Devices {
			for _, total := range totals(d) {
				shares[total.Name] += total.TotalUS / p.span
			}
		}
	}
	return shares
}

func families(d Device) []Total    { return d.Families }
func collectives(d Device) []Total { return d.Collectives }

// largestGap is the gap that takes the largest share of its device's span.
func (p *profile) largestGap() (gap Gap, share float64, path string) {
	for _, t := range p.traces {
		for _, d := range t.Devices {
			if len(d.Gaps) > 0 && d.Gaps[0].DurationUS/d.SpanUS > share {
				gap, share, path = d.Gaps[0], d.Gaps[0].DurationUS/d.SpanUS, t.Path
			}
		}
	}
	return gap, share, path
}

func (g Gap) describe() string {
	if g.HostOp == "" {
		return figure.Seconds(g.DurationUS / 1e6)
	}
	return figure.Seconds(g.DurationUS/1e6) + ", during " + clip(string(g.HostOp))
}

// clip keeps a name short enough for a sentence.
func clip(name string) string {
	const maxRunes = 70
	if runes := []rune(name); len(runes) > maxRunes {
		return string(runes[:maxRunes-1]) + "…"
	}
	return name
}

func (p *profile) dominantGap() string {
	gap, share, path := p.largestGap()
	if share < dominantShare {
		return ""
	}
	return fmt.Sprintf("One gap (%s) is %s of %s, so its shares say little about steady work.", gap.describe(), figure.Percent(share), path)
}

func (p *profile) graphs() string {
	shares, all := p.shareOf(families), 0.0
	for _, share := range shares {
		all += share
	}
	share := shares[gpu.Family(gpu.GraphName, gpu.Compute)] / all
	if all == 0 || share < hiddenByGraphs {
		return ""
	}
	return fmt.Sprintf("CUDA graphs hide %s of the kernel time, and any communication in them counts as compute. Record with --cuda-graph-trace=node.", figure.Percent(share))
}

func (j judge) dominantGap(g *Group) string {
	if !j.Traced() {
		return ""
	}
	return g.profile.dominantGap()
}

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

func (j judge) differentWork() string {
	if !j.Traced() {
		return ""
	}
	for _, sides := range [][2]*Group{{j.Head, j.Base}, {j.Base, j.Head}} {
		var all, common int64
		others := sides[1].profile.computeByName()
		for name, k := range sides[0].profile.computeByName() {
			if all += k.Time; others[name].Count > 0 {
				common += k.Time
			}
		}
		if share := float64(common) / float64(all); share < commonWork {
			return fmt.Sprintf("Only %s of the compute in the traces of %s is in kernels that %s also ran, so they cover different work.", figure.Percent(share), j.name(sides[0]), j.name(sides[1]))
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
		before, after = byShortName(base.kernels), byShortName(head.kernels).Sorted()
	}
	for _, k := range after {
		if b, both := before[k.Name]; both {
			was, is := micros(b.Time)/float64(b.Count), micros(k.Time)/float64(k.Count)
			if is-was >= 0.001 {
				deltas = append(deltas, KernelDelta{k.Name, b.Count, k.Count, was, is, is - was})
			}
		}
	}
	slices.SortStableFunc(deltas, func(a, b KernelDelta) int { return cmp.Compare(b.AddedUS, a.AddedUS) })
	return deltas[:min(len(deltas), listedKernels)]
}
