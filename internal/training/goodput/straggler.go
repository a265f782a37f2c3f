package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"stallwatch/internal/figure"
)

const (
	// stragglerShare is by how much a rank must lag, as a share of the time from one step to the next.
	stragglerShare = 0.10
	// stragglerSteps is how many steps a rank must have taken to be judged.
	stragglerSteps = 3
)

// A rank waits for its peers in the phases that are named for a collective. If the trainer times none of those,
// the wait is hidden in its backward pass and optimizer, which are therefore shortest on a straggler.
var (
	collective       = regexp.MustCompile(`(?i)reduce|gather|scatter|broadcast|to_?all|barrier|sync|nccl|comm|wait`)
	backwardOrUpdate = regexp.MustCompile(`(?i)backward|bwd|optim`)
)

// mayWait reports whether a rank may be waiting for its peers in a phase.
// With backwardIsOwn, the backward pass and the optimizer are taken to hold no waiting.
func mayWait(phase string, backwardIsOwn bool) bool {
	return collective.MatchString(phase) || (!backwardIsOwn && backwardOrUpdate.MatchString(phase))
}

func (v *rankView) perStep(total float64) float64 { return total / float64(v.StepCount+v.LostSteps) }

// ownParts gives the seconds a step in data loading and in each phase that is not known to wait for peers.
func (v *rankView) ownParts(backwardIsOwn bool) map[string]float64 {
	parts := map[string]float64{DataLoading: v.perStep(v.Breakdown[DataLoading])}
	for name, total := range v.PhaseS {
		if !mayWait(name, backwardIsOwn) {
			parts[name] += v.perStep(total)
		}
	}
	// What DDP and FSDP were measured to wait lies in the forward pass. If no phase has that name, take the longest.
	forward := "forward"
	if _, isNamed := v.PhaseS[forward]; !isNamed {
		forward = largestPart(parts, map[string]float64{DataLoading: math.Inf(1)})
	}
	if forward != DataLoading {
		parts[forward] = max(0, parts[forward]-v.perStep(seconds(v.accounts.PeerWait)))
	}
	return parts
}

// largestPart names the part that most exceeds a peer's.
func largestPart(its, peers map[string]float64) string {
	largest := DataLoading
	for _, name := range slices.Sorted(maps.Keys(its)) {
		if its[name]-peers[name] > its[largest]-peers[largest] {
			largest = name
		}
	}
	return largest
}

// ownWork adds those parts up, in a fixed order so that rounding is the same every time.
func (v *rankView) ownWork(backwardIsOwn bool) (sum float64) {
	parts := v.ownParts(backwardIsOwn)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		sum += parts[name]
	}
	return sum
}

// pace is the seconds from one step to the next.
func (v *rankView) pace() float64 { return v.perStep(v.activeS) }

// inSpansS is the seconds in any span.
func (k *Rank) inSpansS() float64 {
	return k.WallTimeS - k.Breakdown[Idle] - k.Breakdown[Restart] - k.Breakdown[Stalling]
}

// busy is the seconds a step in any span. That includes saves and evaluations,
// since the other ranks wait in their steps for one that does those alone.
func (v *rankView) busy() float64 {
	return v.perStep(v.inSpansS())
}

// outside is the seconds from the end of one step to the start of the next, or between micro-batches.
func (v *rankView) outside() float64 { return max(0, v.pace()-v.perStep(v.Breakdown.Stepping())) }

// ownIdle is the part of that which no span covers, less what was sampled in a barrier or the like.
func (v *rankView) ownIdle() float64 {
	return v.perStep(v.idleBetweenStepsS() - seconds(v.accounts.IdleForPeers))
}

// idleBetweenStepsS is the sampled idle time where the trainer sends it. Otherwise it is a lower bound,
// since a span may also lie before the first step or after the last.
func (v *rankView) idleBetweenStepsS() float64 {
	var sampled int64
	for _, ns := range v.accounts.IdleLines {
		sampled += ns
	}
	return max(seconds(sampled), v.activeS-v.inSpansS())
}

// endsLaterThan is by how many seconds its steps end after a peer's. It needs the hosts' clocks to agree.
func (v *rankView) endsLaterThan(peer *rankView) float64 {
	return v.accounts.StepEnds.laterThan(peer.accounts.StepEnds)
}

// waitsInStepsFor reports whether a rank's steps are longer by so much only because a peer comes late to them.
// A peer that is away longer, but also finishes sooner, is the one that waits.
func (v *rankView) waitsInStepsFor(peer *rankView, by float64) bool {
	return peer.outside()-v.outside() >= by/2 && math.Abs(v.endsLaterThan(peer)) < by/2
}

// straggler finds the rank that the others wait for. Ranks that step together have equal step times,
// and any phase may hide a wait. So it looks first at what each does outside its steps, and then at its phases.
func straggler(run *runView) *Finding {
	ranks := slices.DeleteFunc(slices.Clone(run.ranks), func(v rankView) bool { return v.StepCount+v.LostSteps < stragglerSteps })
	if len(ranks) < 2 {
		return nil
	}
	// Phases cannot be compared if only some ranks time them.
	if slices.ContainsFunc(ranks, func(v rankView) bool { return len(v.PhaseS) == 0 }) {
		for i := range ranks {
			ranks[i].PhaseS = nil
		}
	}
	found := slowToLoad(ranks)
	if found == nil {
		found = slowBetweenSteps(ranks)
	}
	if found == nil {
		found = slowInOwnWork(ranks, false)
	}
	timesCollectives := slices.ContainsFunc(slices.Collect(maps.Keys(ranks[0].PhaseS)), collective.MatchString)
	if found == nil && timesCollectives {
		found = slowInOwnWork(ranks, true)
	}
	if found == nil {
		found = slowInSteps(ranks)
	}
	if found != nil && waitedForTheDead(run.Failure, ranks, *found.Rank) {
		return nil
	}
	return found
}

// waitedForTheDead reports whether a rank's last step, in which it waited for one that had failed, is enough to make it look slow.
func waitedForTheDead(failure *Failure, ranks []rankView, number int) bool {
	if failure == nil {
		return false
	}
	dead := slices.IndexFunc(ranks, func(v rankView) bool { return v.Number == failure.Rank })
	slow := &ranks[slices.IndexFunc(ranks, func(v rankView) bool { return v.Number == number })]
	if dead < 0 {
		return false
	}
	from, to := ranks[dead].lastStepEnd, slow.lastStepEnd
	waited := seconds(to - from - totalLength(slow.accounts.stallsIn(from, to)))
	return slow.perStep(waited) >= stragglerShare*ranks[dead].pace()/2
}

func slowToLoad(ranks []rankView) *Finding {
	slow, _, by := outlier(ranks, func(v *rankView) float64 { return v.perStep(v.Breakdown[DataLoading]) })
	if slow == nil {
		return nil
	}
	return othersWaitFor(slow, by, "for each step, mostly in "+Words(DataLoading))
}

func slowInOwnWork(ranks []rankView, backwardIsOwn bool) *Finding {
	slow, peer, by := outlier(ranks, func(v *rankView) float64 { return v.ownWork(backwardIsOwn) })
	if slow == nil || slow.waitsInStepsFor(peer, by) {
		return nil
	}
	largest := largestPart(slow.ownParts(backwardIsOwn), peer.ownParts(backwardIsOwn))
	return othersWaitFor(slow, by, "for each step, mostly in "+Words(largest))
}

func slowInSteps(ranks []rankView) *Finding {
	slow, peer, by := outlier(ranks, (*rankView).busy)
	if slow == nil || slow.waitsInStepsFor(peer, by) {
		return nil
	}
	// Of two ranks at one pace, the one with longer steps may be the slow one or the one that waits.
	if len(ranks) > 2 || slow.pace()-peer.pace() > by/2 {
		return othersWaitFor(slow, by, "for each step")
	}
	return nil
}

// slowBetweenSteps finds a rank that idles longer than the others, who wait for it inside their steps or at a barrier.
func slowBetweenSteps(ranks []rankView) *Finding {
	slow, peer, by := outlier(ranks, (*rankView).ownIdle)
	if slow == nil {
		return nil
	}
	peerIsAtBarrier := peer.perStep(seconds(peer.accounts.IdleForPeers)) >= by/2
	if !peerIsAtBarrier && !peer.waitsInStepsFor(slow, by) {
		return nil
	}
	where := "code that is not timed"
	if sources := slow.accounts.idleSources(); len(sources) > 0 && slow.perStep(sources[0].Seconds) >= by/2 {
		where = sources[0].Where
	}
	return othersWaitFor(slow, by, "between steps, in "+where)
}

func othersWaitFor(slow *rankView, by float64, where string) *Finding {
	text := fmt.Sprintf("The other ranks wait for rank %d: it takes %s longer than they do %s.", slow.Number, figure.Seconds(by), where)
	return &Finding{Text: text, Rank: &slow.Number}
}

// outlier returns the rank whose measure is far above its median peer's, that peer, and the difference.
func outlier(ranks []rankView, measure func(*rankView) float64) (top, peer *rankView, by float64) {
	order := make([]int, len(ranks))
	values := make([]float64, len(ranks))
	for i := range ranks {
		order[i] = i
		values[i] = measure(&ranks[i])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	highest := order[len(order)-1]
	median := order[(len(order)-1)/2]
	by = values[highest] - values[median]
	if by <= 0 || by < stragglerShare*ranks[median].pace() {
		return nil, nil, 0
	}
	return &ranks[highest], &ranks[median], by
}
