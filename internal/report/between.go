package report

import (
	"cmp"
	"math"
	"slices"
)

// Between compares a group with the same group of an earlier report, on the later report's metric.
func Between(earlier *Report, before *Group, later *Report, after *Group) Comparison {
	base, head := *before, *after
	base.Deployment = "the base"
	head.Deployment = "the head"
	both := &Report{Stages: earlier.Stages, Metric: later.Metric}
	if len(both.Stages) == 0 {
		both.Stages = later.Stages
	}
	c := both.compare(&base, &head)
	c.Notes = nonEmpty(both.spreadNote(&c))
	c.Baseline = before.Deployment
	c.Deployment = after.Deployment

	// Getting faster is the aim here, and the classes of contention do not apply.
	c.Caveats = slices.DeleteFunc(c.Caveats, func(caveat Caveat) bool { return caveat.Kind == "faster" || caveat.Kind == kindInconclusive })
	if !c.metric.IsDefault() {
		return c
	}
	// The kernels that got faster are those that slow down with the sides swapped.
	for _, k := range kernelDeltas(head.profile, base.profile) {
		faster := KernelDelta{Name: k.Name, BaselineCalls: k.Calls, Calls: k.BaselineCalls, BaselineUS: k.MeanUS, MeanUS: k.BaselineUS, AddedUS: -k.AddedUS}
		c.Kernels = append(c.Kernels, faster)
	}
	slices.SortStableFunc(c.Kernels, func(a, b KernelDelta) int { return cmp.Compare(math.Abs(b.AddedUS), math.Abs(a.AddedUS)) })
	c.Kernels = c.Kernels[:min(len(c.Kernels), listedKernels)]
	slices.SortStableFunc(c.Stages, func(a, b StageDelta) int { return cmp.Compare(math.Abs(b.AddedS), math.Abs(a.AddedS)) })
	return c
}
