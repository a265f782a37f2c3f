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
	Host:          "Give each instance CPU cores of its own near its GPUs, cap its thread pools, and look at the host operations during the largest gaps.",
}

func nextStep(kind CauseKind, p *profile) string {
	if kind == Communication && len(p.waits) > 0 {
		return "Find out why that rank arrives late (its clocks, its CPU cores, uneven work) before tuning the interconnect."
	}
	return nextSteps[kind]
}

func (r *Report) bottlenecks(c *Comparison) []Bottleneck {
	found := []Bottleneck{}
	if !c.slower() {
		return found
	}
	for i, cause := range c.Causes[:min(len(c.Causes), len(levels))] {
		added := *c.Added()
		if cause.AddedS < worthNaming*added {
			break
		}
		b := Bottleneck{Level: levels[i], Cause: cause.Cause, Evidence: r.evidence(c, cause), Next: nextStep(cause.Cause, c.Head.profile)}
		if cause.Cause == Compute && c.Has(kindThrottled) {
			b.Next = "The clocks fell, so look at the power limit and the cooling before the software: nvidia-smi -q -d PERFORMANCE."
		}
		found = append(found, b)
	}
	return found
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
		k := c.Kernels[slowed]
		text += fmt.Sprintf(" A call of %s takes %s, up from %s.", clip(gpu.Title(k.Name)), figure.Seconds(k.MeanUS/1e6), figure.Seconds(k.BaselineUS/1e6))
	}
	if slowed >= 0 && (cause.Cause != Communication || len(head.waits) == 0) {
		return text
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
	switch gap, _, _ := p.largestGap(); {
	case kind == Compute:
		shares := p.shareOf(families)
		delete(shares, gpu.Family("", gpu.Communication))
		return largest(shares, "The largest kernel family is %s, at %s.")
	case kind == Communication && len(p.waits) > 0:
		return p.waits[0].Text
	case kind == Communication:
		return largest(p.shareOf(collectives), "The largest collective is %s, at %s with what compute covers.")
	case kind == Host && gap.DurationUS > 0:
		return "The largest gap is " + gap.describe() + "."
	}
	return ""
}

// allTraces is the profile of the whole bundle, or nil.
func (r *Report) allTraces() *profile {
	var traces []*Trace
	for i, t := range r.Traces {
		if !t.Idle {
			traces = append(traces, &r.Traces[i])
		}
	}
	return newProfile(traces, r.waitsByPath)
}

// mainBottlenecks are the verdict's. With nothing to compare, they are the largest parts of the traced time.
func (r *Report) mainBottlenecks() []Bottleneck {
	if ranked := r.Ranked(); len(ranked) > 0 {
		return ranked[0].Bottlenecks
	}
	found, p := []Bottleneck{}, r.allTraces()
	if p == nil {
		return found
	}
	parts := []int{0, 1, 2, 3}
	slices.SortStableFunc(parts, func(a, b int) int { return cmp.Compare(p.shares[b], p.shares[a]) })
	for i, part := range parts[:len(levels)] {
		if kind := GPUCauses[part]; p.shares[part] >= worthNaming {
			evidence := sentences(fmt.Sprintf("It is %s of the traced time.", figure.Percent(p.shares[part])), p.detail(kind))
			b := Bottleneck{Level: levels[i], Cause: kind, Evidence: evidence, Next: nextStep(kind, p)}
			if kind == Compute {
				b.Next = "Start from the largest kernels on the trace's page: a lower precision or a fused kernel helps most there."
			}
			found = append(found, b)
		}
	}
	return found
}

func (r *Report) gpuTimeSentence() string {
	p := r.allTraces()
	if p == nil {
		return ""
	}
	return fmt.Sprintf("In %s, GPU time is %s compute, %s uncovered communication, %s uncovered copies and %s idle.", figure.Plural(len(p.traces), "trace"),
		figure.Percent(p.shares[0]), figure.Percent(p.shares[1]), figure.Percent(p.shares[2]), figure.Percent(p.shares[3]))
}

// traceRemarks are the verdict's details where traces are all there is to go by.
func (r *Report) traceRemarks() []string {
	p := r.allTraces()
	if p == nil {
		return []string{}
	}
	remarks := []string{p.dominantGap(), p.graphs()}
	if len(r.Groups) > 0 {
		remarks = slices.Insert(remarks, 0, r.gpuTimeSentence())
	}
	if len(p.waits) > 0 {
		remarks = append(remarks, p.waits[0].Text)
	}
	return remarks
}
