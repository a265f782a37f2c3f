package report

import (
	"fmt"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

// hiddenByGraphs is the share of kernel time in CUDA graphs that is worth a note.
const hiddenByGraphs = 0.1

// profile is some traces taken together.
type profile struct {
	traces  []*Trace
	devices int
	span    float64 // summed, in microseconds
	shares  [4]float64
	kernels []gpu.Total
	// operators is nil in what release 0.1.0 stored.
	operators *facts.Operators
	hostLoad  *hostLoad
	waits     []Wait
	compute   gpu.Totals // see computeByName
}

// newProfile returns nil if the traces have no GPU time.
func newProfile(traces []*Trace, waitsByPath map[string][]Wait) *profile {
	p := &profile{}
	var parts [4]float64
	for _, t := range traces {
		for _, d := range t.Devices {
			p.devices++
			p.span += d.SpanUS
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
	for _, t := range traces {
		p.waits = append(p.waits, waitsByPath[t.Path]...)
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
				gap = d.Gaps[0]
				share = d.Gaps[0].DurationUS / d.SpanUS
				path = t.Path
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

// eachDevice yields what is stored of each device, with its trace.
func (p *profile) eachDevice(yield func(*Trace, *gpu.Device) bool) {
	for _, t := range p.traces {
		for i := range t.facts.Devices {
			if !yield(t, &t.facts.Devices[i]) {
				return
			}
		}
	}
}

// division is the four shares, as a clause.
func (p *profile) division() string {
	return fmt.Sprintf("GPU time is %s compute, %s uncovered communication, %s uncovered copies and %s idle",
		figure.Percent(p.shares[0]), figure.Percent(p.shares[1]), figure.Percent(p.shares[2]), figure.Percent(p.shares[3]))
}

// waitingShare is the part of the collectives' time that was spent waiting for peers, or nil unless all were matched.
func (p *profile) waitingShare() *float64 {
	var all, waiting float64
	for _, d := range p.eachDevice {
		if d.CommWait == nil && len(d.Collectives) > 0 {
			return nil
		}
		for _, c := range d.Collectives {
			all += float64(c.Time)
			waiting += float64(*c.Wait)
		}
	}
	return stats.Finite(waiting / all)
}
