package report

import (
	"fmt"
	"maps"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

const (
	kindHostSaturated = "host_saturated"
	// saturatedShare is how many of a host's samples must be full. It is low, since a watch also samples before and after the work.
	saturatedShare = 1.0 / 3

	freeCores = "The host has no CPU to spare: give each instance cores of its own near its GPUs, cap its thread pools, or run fewer instances."
)

// hostLoad is one owner's samples of its hosts. Its methods take nil for none.
type hostLoad facts.HostLoad

func hostLoads(f *facts.Facts) map[facts.Owner]*hostLoad {
	loads := map[facts.Owner]*hostLoad{}
	for _, load := range f.HostLoads {
		loads[load.Owner] = new(hostLoad(load))
	}
	return loads
}

func (h *hostLoad) isSaturated() bool {
	return h != nil && float64(h.Saturated) >= saturatedShare*float64(h.CPU.N)
}

func (h *hostLoad) sentence() string {
	switch {
	case h == nil:
		return ""
	case h.isSaturated():
		return "The host's CPUs were " + h.fullness() + "."
	}
	return fmt.Sprintf("The host's CPUs were %s busy on average.", figure.Percent(*h.CPU.Value()/100))
}

func (h *hostLoad) fullness() string {
	return fmt.Sprintf("at %d%% or more in %s of %s", facts.SaturatedCPU, figure.Count(h.Saturated), figure.Plural(h.CPU.N, "sample"))
}

func (rules caveatRules) hostSaturated(g *Group) string {
	if !g.hostLoad.isSaturated() {
		return ""
	}
	return g.hostLoad.describe(rules.name(g))
}

func (h *hostLoad) describe(deployment string) string {
	cpus := "The host's CPUs"
	if deployment != "" {
		cpus = "The host CPUs of " + deployment
	}
	return fmt.Sprintf("%s were %s, so the figures may show the host's limit and not the GPUs'.", cpus, h.fullness())
}

// onFullHost ends the verdict's sentence, where only the slower side's host had no CPU to spare.
func (c *Comparison) onFullHost() string {
	if !c.Head.hostLoad.isSaturated() || c.Base.hostLoad.isSaturated() {
		return ""
	}
	return "; its host's CPUs were saturated"
}

// saturatedHosts is the caveat of a verdict that has no comparison. It is about the first full host.
func (r *Report) saturatedHosts() []Caveat {
	for _, g := range r.Groups {
		if text := (caveatRules{report: r}).hostSaturated(&g); text != "" {
			return []Caveat{{Kind: kindHostSaturated, Text: text}}
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(r.hostLoads), facts.CompareOwners) {
		if load := r.hostLoads[o]; len(r.Groups) == 0 && load.isSaturated() {
			return []Caveat{{Kind: kindHostSaturated, Text: load.describe(r.Short(o.Deployment))}}
		}
	}
	return nil
}
