package bundle

import (
	"maps"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
)

// addTraces gives each trace its owner, and sums each owner's kernels.
func (a *analysis) addTraces(entries []*entry, owners ownerFinder) {
	preferExports(entries)
	kernels := map[facts.Owner]gpu.Totals{}
	for _, e := range entries {
		trace := e.traceSummary
		if trace == nil {
			continue
		}
		claim := owners.claimOf(e)
		trace.Owner = claim.Owner
		trace.Instance = claim.Instance
		trace.Idle = claim.Idle
		if trace.detail != nil {
			a.Attachments[facts.TraceName(len(a.Traces))] = trace.detail
		}
		a.Traces = append(a.Traces, trace.Trace)
		if trace.Idle || len(trace.kernels) == 0 {
			continue
		}
		if kernels[trace.Owner] == nil {
			kernels[trace.Owner] = gpu.Totals{}
		}
		kernels[trace.Owner].AddAll(trace.kernels)
	}
	for _, owner := range slices.SortedFunc(maps.Keys(kernels), facts.CompareOwners) {
		a.Kernels = append(a.Kernels, facts.Kernels{Owner: owner, Totals: cloneFirst(kernels[owner].Sorted(), kernelsOfOwner)})
	}
}

// preferExports drops the figures and warnings of each Nsight report whose export is beside it, so that it counts once.
func preferExports(entries []*entry) {
	stem := func(file string) string {
		file = strings.TrimSuffix(file, ".gz")
		return strings.TrimSuffix(file, path.Ext(file))
	}
	exported := map[string]bool{}
	for _, e := range entries {
		if e.Kind == facts.KindNsysExport && e.traceSummary.Opened {
			exported[stem(e.Path)] = true
		}
	}
	for _, e := range entries {
		if e.Kind == facts.KindNsysReport && exported[stem(e.Path)] {
			e.traceSummary = &traceSummary{Trace: facts.Trace{Path: e.Path, Kind: e.Kind}}
			e.Warnings = nil
		}
	}
}
