package gpu

import (
	"cmp"
	"maps"
	"slices"
)

// Message describes a collective, as far as the trace does.
type Message struct {
	// Collective is the library's word for it, such as _allgather_base. In Names it is ours, or empty.
	Collective string `json:"collective,omitempty"`
	// Group tells the ranks that take part from other groups of ranks.
	Group    string `json:"group,omitempty"`
	Ranks    int64  `json:"ranks,omitempty"`
	InBytes  int64  `json:"in_bytes,omitempty"`
	OutBytes int64  `json:"out_bytes,omitempty"`
}

// Series names the collectives that every member of a group calls in the same order.
type Series struct{ Name, Group string }

// CollectiveCall is one communication kernel on one device. Those of all ranks are kept until they can be matched.
type CollectiveCall struct {
	Length, Bytes int64
	BusBytes      float64
}

func (n *Names) collectiveCall(w *Work) (Series, CollectiveCall) {
	m := n.Messages[w.Message]
	name := cmp.Or(m.Collective, n.Kernels[w.Kernel].Collective)
	return Series{name, m.Group}, CollectiveCall{Length: length(w.Span), Bytes: m.InBytes, BusBytes: busBytes(name, m)}
}

// callLog gathers a device's collectives.
type callLog []loggedCall

type loggedCall struct {
	Series
	CollectiveCall
	asked int64 // when it was launched, or else when it began
}

func (l *callLog) add(names *Names, w *Work) {
	series, call := names.collectiveCall(w)
	*l = append(*l, loggedCall{series, call, cmp.Or(w.Launch.Start, w.Start)})
}

// bySeries has each in the order of its launches. Ranks agree on that, though their streams may begin in another.
func (l callLog) bySeries() map[Series][]CollectiveCall {
	slices.SortStableFunc(l, func(a, b loggedCall) int { return cmp.Compare(a.asked, b.asked) })
	calls := map[Series][]CollectiveCall{}
	for _, call := range l {
		calls[call.Series] = append(calls[call.Series], call.CollectiveCall)
	}
	return calls
}

// busBytes is what the best algorithm sends over each rank's link, as nccl-tests counts it. It is 0 where that is unknown.
func busBytes(collective string, m Message) float64 {
	if m.Ranks < 2 {
		return 0
	}
	size := float64(max(m.InBytes, m.OutBytes))
	others := float64(m.Ranks-1) / float64(m.Ranks)
	switch collective {
	case "all-reduce":
		return 2 * size * others
	case "all-gather":
		return float64(cmp.Or(m.OutBytes, m.InBytes*m.Ranks)) * others
	case "reduce-scatter", "all-to-all":
		return size * others
	case "broadcast", "reduce", "send/receive":
		return size
	}
	return 0
}

func (t *Traffic) addTransfer(busBytes float64, time int64) {
	if busBytes > 0 {
		t.BusBytes += busBytes
		t.BusTime += time
	}
}

// MatchCollectives splits the collectives of an instance's devices into transfer and waiting. The n-th call of a kind in a
// group is the same collective on each rank, and its shortest duration is the transfer. It fills in CommWait, and the Traffic of Collectives.
func MatchCollectives(peers []*Device) {
	members := map[Series][][]CollectiveCall{}
	for _, d := range peers {
		for key, calls := range d.Calls {
			members[key] = append(members[key], calls)
		}
	}
	transfers := map[Series][]int64{}
	for key, lists := range members {
		// Where the group is not recorded, it is taken to be all of them.
		if key.Group != "" || len(lists) == len(peers) {
			transfers[key] = shortestOfEach(key.Name, lists)
		}
	}
	for _, d := range peers {
		d.addWaits(transfers)
	}
}

// shortestOfEach returns nil unless the ranks made the same calls.
func shortestOfEach(collective string, ranks [][]CollectiveCall) []int64 {
	if len(ranks) < 2 {
		return nil
	}
	sizesAgree := slices.Contains([]string{"all-reduce", "reduce-scatter", "broadcast", "reduce"}, collective)
	isSame := func(a, b CollectiveCall) bool { return !sizesAgree || a.Bytes == b.Bytes }
	shortest := make([]int64, len(ranks[0]))
	for rank, calls := range ranks {
		if !slices.EqualFunc(calls, ranks[0], isSame) {
			return nil
		}
		for i, call := range calls {
			if rank == 0 || call.Length < shortest[i] {
				shortest[i] = call.Length
			}
		}
	}
	return shortest
}

// addWaits takes the transfer time of each call of the series that were matched.
func (d *Device) addWaits(transfers map[Series][]int64) {
	traffic := map[string]*Traffic{}
	isUnmatched := map[string]bool{}
	var allWaiting int64
	inOrder := func(a, b Series) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group)) }
	for _, key := range slices.SortedFunc(maps.Keys(d.Calls), inOrder) {
		if transfers[key] == nil {
			isUnmatched[key.Name] = true
			continue
		}
		if traffic[key.Name] == nil {
			traffic[key.Name] = &Traffic{Wait: new(int64)}
		}
		sum := traffic[key.Name]
		for i, call := range d.Calls[key] {
			transfer := transfers[key][i]
			sum.Bytes += call.Bytes
			sum.addTransfer(call.BusBytes, transfer)
			*sum.Wait += call.Length - transfer
			allWaiting += call.Length - transfer
		}
	}
	for i, total := range d.Collectives {
		if traffic[total.Name] != nil && !isUnmatched[total.Name] {
			d.Collectives[i].Traffic = *traffic[total.Name]
		}
	}
	if len(d.Calls) > 0 && len(isUnmatched) == 0 {
		d.CommWait = &allWaiting
	}
}
