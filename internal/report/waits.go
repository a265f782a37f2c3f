package report

import (
	"cmp"
	"fmt"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

const (
	// The others wait for a rank whose waiting is at most this share of the largest among them.
	waitedFor = 0.6
	// A difference under this share of the span is not worth a finding.
	waitWorthSaying = 0.03
)

// Wait names the rank that its peers wait for. A collective ends for all ranks at
// once, so the one that arrives last spends the least time in it.
type Wait struct {
	Deployment Label  `json:"deployment"`
	Scenario   Label  `json:"scenario"`
	Path       string `json:"path"`
	Rank       *int   `json:"rank"`
	Device     int    `json:"device"`
	Text       string `json:"text"`
}

// peer is one rank of an instance.
type peer struct {
	trace *Trace
	Device
}

func (p peer) name() string { return p.trace.facts.PeerName(p.Device.Device) }

func findWaits(traces []Trace) []Wait {
	var order []facts.Peers
	instances := map[facts.Peers][]peer{}
	for i, t := range traces {
		key := t.facts.Peers()
		for _, d := range t.Devices {
			if d.CommUS == 0 || t.Idle {
				continue
			}
			if instances[key] == nil {
				order = append(order, key)
			}
			instances[key] = append(instances[key], peer{&traces[i], d})
		}
	}
	waits := []Wait{}
	for _, key := range order {
		if w, found := findWait(instances[key]); found {
			waits = append(waits, w)
		}
	}
	return waits
}

func findWait(peers []peer) (Wait, bool) {
	// A rank may have several traces, each of another stretch of time. They are summed, and the ranks' shares compared.
	type rank struct {
		peer
		waiting, span float64
	}
	// Where collectives were matched, the waiting itself is known. Otherwise uncovered communication stands for it.
	areMatched := !slices.ContainsFunc(peers, func(p peer) bool { return p.CommWaitUS == nil })
	measure := "uncovered communication"
	if areMatched {
		measure = "waiting in collectives"
	}
	var ranks []rank
	indexOf := map[string]int{}
	for _, p := range peers {
		at, known := indexOf[p.name()]
		if !known {
			at = len(ranks)
			indexOf[p.name()] = at
			ranks = append(ranks, rank{peer: p})
		}
		if areMatched {
			ranks[at].waiting += *p.CommWaitUS
		} else {
			ranks[at].waiting += p.ExposedCommUS
		}
		ranks[at].span += p.SpanUS
	}
	share := func(r rank) float64 { return r.waiting / r.span }
	byShare := func(a, b rank) int { return cmp.Compare(share(a), share(b)) }
	last := slices.MinFunc(ranks, byShare)
	first := slices.MaxFunc(ranks, byShare)
	if share(last) > waitedFor*share(first) || share(first)-share(last) < waitWorthSaying {
		return Wait{}, false
	}
	t := last.trace
	text := fmt.Sprintf("The others wait for %s: %s is %s of its time, and %s of that of %s.",
		last.name(), measure, figure.Percent(share(last)), figure.Percent(share(first)), first.name())
	return Wait{Deployment: t.Deployment, Scenario: t.Scenario, Path: t.Path, Rank: t.Rank, Device: last.Device.Device, Text: text}, true
}

func (rules caveatRules) peerWait(g *Group) string {
	if g.profile == nil || len(g.profile.waits) == 0 {
		return ""
	}
	return fmt.Sprintf("Much of the communication of %s is waiting, not transfer. %s", rules.name(g), g.profile.waits[0].Text)
}
