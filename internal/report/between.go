package report

import (
	"cmp"
	"math"
	"slices"
)

// Between compares a group with the same group of an earlier report, on the later report's metric.
func Between(earlier *Report, before *Group, later *Report, after *Group) Comparison {
	base, head := *before, *after
	base.Deployment, head.Deployment = "the base", "the head"
	both := &Report{Stages: earlier.Stages, Metric: later.Metric}
	if len(both.Stages) == 0 {
		both.Stages = later.Stages
	}
	c := both.compare(&base, &head)
	c.Baseline, c.Deployment = before.Deployment, after.Deployment

	// Getting faster is the aim here, and the classes of contention do not apply.
	c.Caveats = slices.DeleteFunc(c.Caveats, func(caveat Caveat) bool { return caveat.Kind == "faster" || caveat.Kind == kindInconclusive })
	if !c.metric.IsDefault() {
		return c
	}
	for _, k := range kernelDeltas(head.profile, base.profile) {
		c.Kernels = append(c.Kernels, KernelDelta{k.Name, k.Calls, k.BaselineCalls, k.MeanUS, k.BaselineUS, -k.AddedUS})
	}
	slices.SortStableFunc(c.Kernels, func(a, b KernelDelta) int { return cmp.Compare(math.Abs(b.AddedUS), math.Abs(a.AddedUS)) })
	c.Kernels = c.Kernels[:min(len(c.Kernels), listedKernels)]
	slices.SortStableFunc(c.Stages, func(a, b StageDelta) int { return cmp.Compare(math.Abs(b.AddedS), math.Abs(a.AddedS)) })
	return c
}
