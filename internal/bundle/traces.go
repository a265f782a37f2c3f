package bundle

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
)

// addTraces gives each trace its owner, matches the collectives of its ranks, and sums each owner's kernels and operators.
func (a *analysis) addTraces(entries []*entry, owners ownerFinder, baseline string) {
	chooseReportOrExport(entries)
	var traced []*entry
	for _, e := range entries {
		trace := e.traceSummary
		if trace == nil {
			continue
		}
		claim := owners.claimOf(e)
		trace.Owner = claim.Owner
		trace.Instance = claim.Instance
		trace.Idle = claim.Idle
		traced = append(traced, e)
	}
	leaveOutMergedCopies(traced)
	if len(a.Groups) == 0 {
		nameTracesByFolder(traced, baseline)
	}
	matchCollectives(traced)

	byOwner := map[facts.Owner][]*traceSummary{}
	for index, e := range traced {
		trace := e.traceSummary
		if trace.detail != nil {
			a.Attachments[facts.TraceName(index)] = trace.detail
		}
		for i, tile := range trace.tiles {
			a.Attachments[facts.TileName(index, i)] = tile
		}
		a.Traces = append(a.Traces, trace.Trace)
		if !trace.Idle && len(trace.Devices) > 0 {
			byOwner[trace.Owner] = append(byOwner[trace.Owner], trace)
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(byOwner), facts.CompareOwners) {
		kernels := gpu.Totals{}
		for _, trace := range byOwner[owner] {
			kernels.AddAll(trace.kernels)
		}
		a.Kernels = append(a.Kernels, facts.Kernels{Owner: owner, Totals: cloneFirst(kernels.Sorted(), kernelsOfOwner)})
		a.Operators = append(a.Operators, meanOperators(owner, byOwner[owner]))
	}
}

// matchCollectives takes the ranks of each instance together. Where each has several traces, the n-th of each ran together.
func matchCollectives(traced []*entry) {
	instances := map[facts.Peers]map[string][]*gpu.Device{}
	for _, e := range traced {
		t := e.traceSummary
		for i, d := range t.Devices {
			if len(d.Calls) == 0 {
				continue
			}
			if instances[t.Peers()] == nil {
				instances[t.Peers()] = map[string][]*gpu.Device{}
			}
			ranks := instances[t.Peers()]
			ranks[t.PeerName(d.ID)] = append(ranks[t.PeerName(d.ID)], &t.Devices[i])
		}
	}
	for _, ranks := range instances {
		lists := slices.Collect(maps.Values(ranks))
		if slices.ContainsFunc(lists, func(list []*gpu.Device) bool { return len(list) != len(lists[0]) }) {
			continue
		}
		for round := range lists[0] {
			var peers []*gpu.Device
			for _, list := range lists {
				peers = append(peers, list[round])
			}
			gpu.MatchCollectives(peers)
		}
	}
	for _, e := range traced {
		for i := range e.traceSummary.Devices {
			e.traceSummary.Devices[i].Calls = nil
		}
	}
}

// meanOperators gives each device the same weight, however many steps it recorded.
func meanOperators(owner facts.Owner, traces []*traceSummary) facts.Operators {
	var devices []deviceOperators
	for _, trace := range traces {
		devices = append(devices, trace.operators...)
	}
	perTrace, perStep := operatorSums{}, operatorSums{}
	allHaveSteps := true
	var time, timeInSteps float64
	for _, d := range devices {
		time += perTrace.add(d.all, len(devices))
		if d.steps > 0 {
			timeInSteps += perStep.add(d.inSteps, len(devices)*d.steps)
		}
		allHaveSteps = allHaveSteps && d.steps > 0
	}
	means := facts.Operators{Owner: owner, PerTrace: perTrace.largest()}
	if allHaveSteps {
		means.PerStep = perStep.largest()
		means.OutsideSteps = 1 - timeInSteps/max(1, time)
	}
	return means
}

type operatorSums map[string]facts.OperatorMean

// add counts one of so many parts of each total, and returns the whole of their time.
func (sums operatorSums) add(totals []gpu.Total, parts int) (time float64) {
	for _, total := range totals {
		sum := sums[total.Name]
		sum.Name = total.Name
		sum.Calls += float64(total.Count) / float64(parts)
		sum.Time += float64(total.Time) / float64(parts)
		sums[total.Name] = sum
		time += float64(total.Time)
	}
	return time
}

func (sums operatorSums) largest() []facts.OperatorMean {
	sorted := slices.SortedFunc(maps.Values(sums), func(a, b facts.OperatorMean) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
	return cloneFirst(sorted, operatorsOfOwner)
}
