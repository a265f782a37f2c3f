package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

// worthNaming is the share of the time that makes a cause a bottleneck.
const worthNaming = 0.1

// Bottleneck is one of the two largest causes, with what speaks for it.
type Bottleneck struct {
	Level    string    `json:"level"` // primary or secondary
	Cause    CauseKind `json:"cause"`
	Evidence string    `json:"evidence"`
	Next     string    `json:"next"`
}

var levels = []string{"primary", "secondary"}

// Title is the bottleneck's heading.
func (b Bottleneck) Title() string {
	if b.Level == levels[0] {
		return "Primary bottleneck: " + b.Cause.Word()
	}
	return "Secondary bottleneck: " + b.Cause.Word()
}

var nextSteps = map[CauseKind]string{
	Serving:       "Look at what happens around the model: the queue, and encoding and sending the response, which compete for the CPU.",
	Inference:     "Add a PyTorch or Nsight Systems trace of a GPU for both deployments, to see what inside inference grew.",
	Compute:       "Compare clocks and power under load, and check that no two instances share a GPU.",
	Communication: "Check with nvidia-smi topo -m that each instance's GPUs share an NVLink or a PCIe switch, and that instances do not share a link.",
	Memory:        "Look for offloading and pageable copies. Pin host buffers, and bind each instance to the NUMA node of its GPUs.",
}

func nextStep(kind CauseKind, p *profile) string {
	if kind != Communication {
		return nextSteps[kind]
	}
	if len(p.waits) > 0 {
		return "Find out why that rank arrives late (its clocks, its CPU cores, uneven work) before tuning the interconnect."
	}
	if waiting := p.waitingShare(); waiting != nil && *waiting > 0.5 {
		return "The ranks take turns at arriving late, so even out their work before tuning the interconnect."
	}
	return nextSteps[kind]
}

func (r *Report) bottlenecks(c *Comparison) []Bottleneck {
	found := []Bottleneck{}
	if !c.slower() {
		return found
	}
	for _, cause := range c.Causes[:min(len(c.Causes), len(levels))] {
		added := *c.Added()
		if cause.AddedS < worthNaming*added {
			break
		}
		if cause.Cause == Communication && c.steadyCommunicationAdded() < worthNaming*added {
			continue
		}
		b := Bottleneck{Level: levels[len(found)], Cause: cause.Cause, Evidence: r.evidence(c, cause), Next: nextStep(cause.Cause, c.Head.profile)}
		switch load := c.Head.hostLoad; {
		case cause.Cause == Host:
			advice := c.Head.profile.idleAdvice(load, c.Base.profile, c.Base.Summary.Mean/c.Head.Summary.Mean)
			b.Evidence = sentences(b.Evidence, advice.Evidence)
			b.Next = advice.Next
		case (cause.Cause == Serving || cause.Cause == Inference) && load.isSaturated():
			b.Evidence = sentences(b.Evidence, load.sentence())
			b.Next = freeCores + " Then " + lowerFirst(b.Next)
		case cause.Cause == Compute && c.Has(kindThrottled):
			b.Next = "The clocks fell, so look at the power limit and the cooling before the software: nvidia-smi -q -d PERFORMANCE."
		}
		found = append(found, b)
	}
	return found
}

// steadyCommunicationAdded is the communication that was added, in seconds, without a single collective that dominates a trace.
func (c *Comparison) steadyCommunicationAdded() float64 {
	if !c.Head.profile.hasDominantCollective() {
		return *c.Added()
	}
	part := func(g *Group) float64 { return g.Summary.Mean * g.profile.steadyShares()[gpu.Communication] }
	return part(c.Head) - part(c.Base)
}

func (r *Report) evidence(c *Comparison, cause Cause) string {
	adds := "It adds " + figure.Seconds(cause.AddedS)
	switch cause.Cause {
	case Serving:
		return fmt.Sprintf("%s: the gap between latency and inference time is %s, up from %s.", adds, figure.Seconds(*c.Head.ServingGapMeanS), figure.Seconds(*c.Base.ServingGapMeanS))
	case Inference:
		return fmt.Sprintf("%s of the %s.", adds, figure.Seconds(*c.Added()))
	default:
	}
	base := c.Base.profile
	head := c.Head.profile
	part := slices.Index(GPUCauses[:], cause.Cause)
	text := fmt.Sprintf("It adds about %s, and is %s of the traced time on %s against %s on %s.", figure.Seconds(cause.AddedS),
		figure.Percent(head.shares[part]), r.Short(c.Deployment), figure.Percent(base.shares[part]), r.Short(c.Baseline))
	slowed := slices.IndexFunc(c.Kernels, func(k KernelDelta) bool {
		kind := gpu.Classify(k.Name)
		return (cause.Cause == Compute && kind == gpu.Compute) || (cause.Cause == Communication && kind == gpu.Communication)
	})
	if slowed >= 0 {
		text = sentences(text, c.Kernels[slowed].sentence())
	}
	if slowed >= 0 && (cause.Cause != Communication || len(head.waits) == 0) {
		return sentences(text, head.waitingSentence(cause.Cause))
	}
	return sentences(text, head.detail(cause.Cause))
}

// detail is the most telling fact about a part of the traced time.
func (p *profile) detail(kind CauseKind) string {
	largest := func(shares map[string]float64, format string) string {
		if len(shares) == 0 {
			return ""
		}
		name := slices.MaxFunc(slices.Sorted(maps.Keys(shares)), func(a, b string) int { return cmp.Compare(shares[a], shares[b]) })
		return fmt.Sprintf(format, name, figure.Percent(shares[name]))
	}
	switch {
	case kind == Compute:
		shares := p.shareOf(families)
		delete(shares, gpu.Family("", gpu.Communication))
		return largest(shares, "The largest kernel family is %s, at %s.")
	case kind == Communication && len(p.waits) > 0:
		return sentences(p.waitingSentence(kind), p.waits[0].Text)
	case kind == Communication:
		return sentences(largest(p.shareOf(collectives), "The largest collective is %s, at %s with what compute covers."), p.waitingSentence(kind))
	}
	return ""
}

// waitingSentence divides communication into waiting and transfer. It is "" for any other kind, or where ranks were not matched.
func (p *profile) waitingSentence(kind CauseKind) string {
	waiting := p.waitingShare()
	if kind != Communication || waiting == nil {
		return ""
	}
	return fmt.Sprintf("Of the time in collectives, %s is waiting for peers and the rest is transfer.", figure.Percent(*waiting))
}

// allTraces is the profile of the whole bundle, or nil.
func (r *Report) allTraces() *profile {
	var traces []*Trace
	for i, t := range r.Traces {
		if !t.Idle {
			traces = append(traces, &r.Traces[i])
		}
	}
	p := newProfile(traces, r.waitsByPath)
	if p != nil && len(r.profiles) == 1 {
		return slices.Collect(maps.Values(r.profiles))[0] // it has the host's samples too
	}
	return p
}

// mainBottlenecks are the verdict's. With nothing to compare, they are the largest parts of the traced time.
func (r *Report) mainBottlenecks() []Bottleneck {
	if ranked := r.Ranked(); len(ranked) > 0 {
		return ranked[0].Bottlenecks
	}
	p, where := r.allTraces(), ""
	if diff := LargestDiff(r.TraceDiffs); diff != nil {
		p, where = diff.head, " on "+diff.HeadName
	}
	found := []Bottleneck{}
	if p == nil {
		return found
	}
	if p.hasDominantCollective() {
		where += ", without the one collective that dominates it"
	}
	shares := p.steadyShares()
	parts := []int{0, 1, 2, 3}
	slices.SortStableFunc(parts, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	for i, part := range parts[:len(levels)] {
		if shares[part] < worthNaming {
			break
		}
		kind := GPUCauses[part]
		advice := Advice{Evidence: p.detail(kind), Next: nextStep(kind, p)}
		switch kind {
		case Compute:
			advice.Next = "Start from the largest operators on the trace's page: a lower precision or a fused kernel helps most there."
		case Host:
			advice = p.idleAdvice(p.hostLoad, nil, 0)
		default:
		}
		if p.hasDominantCollective() && kind != Host {
			advice.Evidence = "" // its shares are of the whole span
		}
		evidence := sentences(fmt.Sprintf("It is %s of the traced time%s.", figure.Percent(shares[part]), where), advice.Evidence)
		found = append(found, Bottleneck{Level: levels[i], Cause: kind, Evidence: evidence, Next: advice.Next})
	}
	return found
}
