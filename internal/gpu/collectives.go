package gpu

import (
	"cmp"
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

// CollectiveCall is one communication kernel on one device.
type CollectiveCall struct {
	Name, Group   string
	Length, Bytes int64
	BusBytes      float64

	asked int64 // when it was launched, or else when it began
}

func (n *Names) collectiveCall(w *Work) CollectiveCall {
	m := n.Messages[w.Message]
	call := CollectiveCall{Name: cmp.Or(m.Collective, n.Kernels[w.Kernel].Collective), Group: m.Group, Length: length(w.Span), Bytes: m.InBytes, asked: cmp.Or(w.Launch.Start, w.Start)}
	call.BusBytes = busBytes(call.Name, m)
	return call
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

// series is the calls that every member of a group makes in the same order.
type series struct{ name, group string }

// MatchCollectives splits the collectives of an instance's devices into transfer and waiting. The n-th call of a kind in a
// group is the same collective on each rank, and its shortest duration is the transfer. It fills in CommWait, and the Traffic of Collectives.
func MatchCollectives(peers []*Device) {
	members := map[series][][]CollectiveCall{}
	for _, d := range peers {
		own := map[series][]CollectiveCall{}
		for _, call := range d.Calls {
			key := series{call.Name, call.Group}
			own[key] = append(own[key], call)
		}
		for key, calls := range own {
			members[key] = append(members[key], calls)
		}
	}
	transfers := map[series][]int64{}
	for key, lists := range members {
		// Where the group is not recorded, it is taken to be all of them.
		if key.group != "" || len(lists) == len(peers) {
			transfers[key] = shortestOfEach(key.name, lists)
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
func (d *Device) addWaits(transfers map[series][]int64) {
	traffic := map[string]*Traffic{}
	isUnmatched := map[string]bool{}
	made := map[series]int{}
	var allWaiting int64
	for _, call := range d.Calls {
		key := series{call.Name, call.Group}
		if transfers[key] == nil {
			isUnmatched[call.Name] = true
			continue
		}
		transfer := transfers[key][made[key]]
		made[key]++
		if traffic[call.Name] == nil {
			traffic[call.Name] = &Traffic{Wait: new(int64)}
		}
		sum := traffic[call.Name]
		sum.Bytes += call.Bytes
		sum.addTransfer(call.BusBytes, transfer)
		*sum.Wait += call.Length - transfer
		allWaiting += call.Length - transfer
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
