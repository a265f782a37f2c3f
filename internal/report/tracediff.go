package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

const (
	// A change under this share of the GPU time is not named in a sentence.
	operatorWorthNaming = 0.01
	operatorsInSentence = 2
	// A change of the whole step is worth naming from this share of it.
	stepWorthNaming = 0.05
)

// The values of TraceDiff.Per.
const (
	PerStep  = "step"
	PerTrace = "trace"
)

// TraceDiff is how a deployment's GPU time differs from the baseline's, by operator. Its figures are means over ranks.
type TraceDiff struct {
	Baseline   string `json:"baseline"`
	Deployment string `json:"deployment"`
	Scenario   Label  `json:"scenario"`
	Per        string `json:"per"`
	// Text is the diff in a sentence.
	Text string `json:"text"`
	// BaseStepUS and HeadStepUS are how long a step takes, idle time included. They are null for a diff per trace.
	BaseStepUS *float64       `json:"base_step_us"`
	HeadStepUS *float64       `json:"head_step_us"`
	Operators  []OperatorDiff `json:"operators"`
	Kernels    []KernelDelta  `json:"kernels"`
	Notes      []string       `json:"notes"`

	// BaseName and HeadName are the sides in a sentence.
	BaseName   string `json:"-"`
	HeadName   string `json:"-"`
	base, head *profile
}

// OperatorDiff is one operator on both sides. A side that lacks it has 0.
type OperatorDiff struct {
	Name      string  `json:"name"`
	BaseUS    float64 `json:"base_us"`
	HeadUS    float64 `json:"head_us"`
	AddedUS   float64 `json:"added_us"`
	BaseCalls float64 `json:"base_calls"`
	HeadCalls float64 `json:"head_calls"`
}

// AddedPerCallUS is NaN unless both sides have the operator.
func (o OperatorDiff) AddedPerCallUS() float64 { return o.HeadUS/o.HeadCalls - o.BaseUS/o.BaseCalls }

// diffTraces returns nil unless each side has traces of its own, with their operators.
func (r *Report) diffTraces(baseline, deployment string, base, head *profile) *TraceDiff {
	if base == nil || head == nil || base == head || base.operators == nil || head.operators == nil {
		return nil
	}
	d := &TraceDiff{
		Baseline: baseline, Deployment: deployment, Scenario: Label(cmp.Or(head.operators.Scenario, base.operators.Scenario)), Per: PerTrace,
		Kernels: kernelDeltas(base, head), BaseName: r.Short(baseline), HeadName: r.Short(deployment), base: base, head: head,
	}
	before, after := base.operators.PerTrace, head.operators.PerTrace
	if len(base.operators.PerStep) > 0 && len(head.operators.PerStep) > 0 {
		d.Per = PerStep
		before, after = base.operators.PerStep, head.operators.PerStep
		d.BaseStepUS = new(base.meanStepUS())
		d.HeadStepUS = new(head.meanStepUS())
	}
	d.Operators = diffOperators(before, after)
	d.Text = d.sentence()
	d.Notes = list(d.notes())
	return d
}

func diffOperators(before, after []facts.OperatorMean) []OperatorDiff {
	byName := map[string]OperatorDiff{}
	for _, o := range before {
		byName[o.Name] = OperatorDiff{Name: o.Name, BaseUS: o.Time / 1000, AddedUS: -o.Time / 1000, BaseCalls: o.Calls}
	}
	for _, o := range after {
		diff := byName[o.Name]
		diff.Name = o.Name
		diff.HeadUS = o.Time / 1000
		diff.HeadCalls = o.Calls
		diff.AddedUS = diff.HeadUS - diff.BaseUS
		byName[o.Name] = diff
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b OperatorDiff) int {
		return cmp.Or(cmp.Compare(math.Abs(b.AddedUS), math.Abs(a.AddedUS)), cmp.Compare(a.Name, b.Name))
	})
}

func (p *profile) meanStepUS() (mean float64) {
	for _, d := range p.eachDevice {
		mean += micros(d.WorkingStepTime) / float64(d.WorkingSteps) / float64(p.devices)
	}
	return mean
}

// Weight is how much an operator's change matters, in microseconds. The totals of a capture of fixed length
// hide a speed-up, since it then holds more calls, so without steps it goes by the time of a call.
func (d *TraceDiff) Weight(o OperatorDiff) float64 {
	if d.Per == PerStep || o.BaseCalls == 0 || o.HeadCalls == 0 {
		return o.AddedUS
	}
	return o.AddedPerCallUS() * o.BaseCalls
}

// Ranked returns the operators by their Weight.
func (d *TraceDiff) Ranked() []OperatorDiff {
	return slices.SortedStableFunc(slices.Values(d.Operators), func(a, b OperatorDiff) int {
		return cmp.Compare(math.Abs(d.Weight(b)), math.Abs(d.Weight(a)))
	})
}

// TraceWith is the first trace of the head, or of the base if only that has the operator.
func (d *TraceDiff) TraceWith(o OperatorDiff) *Trace {
	if o.HeadCalls == 0 {
		return d.base.traces[0]
	}
	return d.head.traces[0]
}

func (d *TraceDiff) totals() (base, head float64) {
	for _, o := range d.Operators {
		base += o.BaseUS
		head += o.HeadUS
	}
	return base, head
}

// size is the share of the baseline's GPU time that was added.
func (d *TraceDiff) size() float64 {
	base, _ := d.totals()
	var added float64
	for _, o := range d.Operators {
		added += d.Weight(o)
	}
	return added / max(base, 0.001)
}

func (d *TraceDiff) sentence() string {
	base, head := d.totals()
	var clauses []string
	var namedUS float64
	for _, o := range d.Ranked() {
		// Beside named operators, this is whatever was launched before the capture began, and has no typical call.
		if o.Name == gpu.NoOperator && d.Per == PerTrace && d.NamesOperators() {
			continue
		}
		if len(clauses) < operatorsInSentence && math.Abs(d.Weight(o)) > operatorWorthNaming*min(base, head) {
			clauses = append(clauses, d.clause(o, len(clauses) == 0))
			namedUS += d.Weight(o)
		}
	}
	operators := strings.Join(clauses, ", and ")
	step := d.stepClause(namedUS)
	switch {
	case step == "" && clauses == nil:
		return fmt.Sprintf("No operator differs between %s and %s by more than 1%% of the GPU time.", d.BaseName, d.HeadName)
	case step == "":
		return fmt.Sprintf("On %s against %s, %s.", d.HeadName, d.BaseName, operators)
	case clauses == nil:
		return fmt.Sprintf("On %s against %s, %s, though no operator differs by more than 1%% of the GPU time.", d.HeadName, d.BaseName, step)
	}
	return fmt.Sprintf("On %s against %s, %s. Of its operators, %s.", d.HeadName, d.BaseName, step, operators)
}

// stepClause tells how the whole step changed. It is "" if the named operators give at least half of that change, in its direction.
func (d *TraceDiff) stepClause(namedUS float64) string {
	if d.Per != PerStep {
		return ""
	}
	added := *d.HeadStepUS - *d.BaseStepUS
	if math.Abs(added) <= stepWorthNaming**d.BaseStepUS || namedUS/added >= 0.5 {
		return ""
	}
	return fmt.Sprintf("a step takes %s %s", figure.Seconds(math.Abs(added)/1e6), moreOrLess(added))
}

func moreOrLess(added float64) string {
	if added < 0 {
		return "less"
	}
	return "more"
}

func (d *TraceDiff) clause(o OperatorDiff, isFirst bool) string {
	show := func(us float64) string { return figure.Seconds(math.Abs(us) / 1e6) }
	name := clip(o.Name)
	switch o.Name {
	case gpu.NoOperator:
		name = "work with no recorded operator"
	case gpu.GraphOperator:
		name = "CUDA graph replay"
	}
	unit := ""
	if d.Per == PerTrace {
		unit = " in the trace"
	} else if isFirst {
		unit = " a step"
	}
	switch {
	case o.BaseCalls == 0 && o.Name == gpu.NoOperator:
		return fmt.Sprintf("%s adds %s%s", name, show(o.HeadUS), unit)
	case o.BaseCalls == 0:
		return fmt.Sprintf("a new %s adds %s%s", name, show(o.HeadUS), unit)
	case o.HeadCalls == 0:
		return fmt.Sprintf("%s is gone, which saves %s%s", name, show(o.BaseUS), unit)
	}
	way := moreOrLess(d.Weight(o))
	if d.Per == PerTrace {
		return fmt.Sprintf("%s takes %s %s a call (%s against %s)", name, show(o.AddedPerCallUS()), way, show(o.HeadUS/o.HeadCalls), show(o.BaseUS/o.BaseCalls))
	}
	return fmt.Sprintf("%s takes %s %s%s", name, show(o.AddedUS), way, unit)
}

func (d *TraceDiff) notes() (notes []string) {
	if d.Per == PerTrace {
		notes = append(notes, "Not both sides mark steps, so the totals are those of whole traces, which may hold different amounts of work. Go by the time of a call.")
	}
	for _, side := range []struct {
		name string
		*profile
	}{{d.HeadName, d.head}, {d.BaseName, d.base}} {
		if outside := side.operators.OutsideSteps; d.Per == PerStep && outside >= worthNaming {
			notes = append(notes, fmt.Sprintf("%s of the GPU time of %s was launched outside any step, and is left out.", figure.Percent(outside), side.name))
		}
		if share := side.withoutOperator(); share >= worthNaming {
			notes = append(notes, fmt.Sprintf("%s of the GPU time of %s has no operator, being in CUDA graphs or without a recorded launch; compare its kernels instead.", figure.Percent(share), side.name))
		}
	}
	return notes
}

func isNamed(operator string) bool {
	return operator != gpu.NoOperator && operator != gpu.GraphOperator
}

// withoutOperator is the share of the GPU time that no operator can be named for.
func (p *profile) withoutOperator() float64 {
	var all, unnamed float64
	for _, o := range p.operators.PerTrace {
		all += o.Time
		if !isNamed(o.Name) {
			unnamed += o.Time
		}
	}
	return unnamed / max(1, all)
}

// hasCommonOperators reports whether most of each side's GPU time is in operators that both ran. Their kernels' names may still all differ.
func (d *TraceDiff) hasCommonOperators() bool {
	if d == nil {
		return false
	}
	var inBase, inHead float64
	for _, o := range d.Operators {
		if o.BaseCalls > 0 && o.HeadCalls > 0 && isNamed(o.Name) {
			inBase += o.BaseUS
			inHead += o.HeadUS
		}
	}
	base, head := d.totals()
	return inBase >= commonWork*base && inHead >= commonWork*head
}

// NamesOperators reports whether most of the GPU time on either side has an operator.
func (d *TraceDiff) NamesOperators() bool {
	return min(d.base.withoutOperator(), d.head.withoutOperator()) < 0.5
}

// Details are the sentences that follow Text where the diff is the answer.
func (d *TraceDiff) Details() []string {
	var details []string
	if d.Per == PerStep {
		base, head := d.totals()
		details = append(details, fmt.Sprintf("A step takes %s on %s against %s on %s; its kernels and copies add up to %s against %s.",
			figure.Seconds(*d.HeadStepUS/1e6), d.HeadName, figure.Seconds(*d.BaseStepUS/1e6), d.BaseName, figure.Seconds(head/1e6), figure.Seconds(base/1e6)))
	}
	if len(d.Kernels) > 0 && !d.NamesOperators() {
		details = append(details, d.Kernels[0].sentence())
	}
	details = append(details, "On "+d.HeadName+", "+d.head.division()+".", "On "+d.BaseName+", "+d.base.division()+".")
	return append(details, d.Notes...)
}

// Caveats are the reasons to doubt that the traces show steady work.
func (d *TraceDiff) Caveats() []Caveat {
	return unrepresentativeCaveats(sentences(d.head.unrepresentative(), d.base.unrepresentative()))
}

// OperatorSentence says which operators' GPU time changed most. It is "" if the comparison has no diff of traces, or one that names no operators.
func (c *Comparison) OperatorSentence() string {
	if c.TraceDiff == nil || !c.TraceDiff.NamesOperators() {
		return ""
	}
	return c.TraceDiff.Text
}

// addTraceDiffs takes those of the comparisons, and then any other deployment's traces against the baseline's.
func (r *Report) addTraceDiffs() {
	r.TraceDiffs = []*TraceDiff{}
	isDiffed := map[[2]*profile]bool{}
	isCovered := map[*profile]bool{}
	add := func(d *TraceDiff) {
		if d != nil && !isDiffed[[2]*profile{d.base, d.head}] {
			isDiffed[[2]*profile{d.base, d.head}] = true
			isCovered[d.base] = true
			isCovered[d.head] = true
			r.TraceDiffs = append(r.TraceDiffs, d)
		}
	}
	for _, c := range r.Comparisons {
		add(c.TraceDiff)
	}
	baseline := r.traceBaseline()
	for _, o := range slices.SortedFunc(maps.Keys(r.profiles), facts.CompareOwners) {
		isShown := r.Options.Scenario == "" || o.Scenario == "" || o.Scenario == r.Options.Scenario
		if o.Deployment == "" || o.Deployment == baseline || isCovered[r.profiles[o]] || !isShown {
			continue
		}
		base := cmp.Or(r.profiles[facts.Owner{Deployment: baseline, Scenario: o.Scenario}], r.profiles[facts.Owner{Deployment: baseline}])
		add(r.diffTraces(baseline, o.Deployment, base, r.profiles[o]))
	}
}

// traceBaseline is that of the comparisons. Without any, it is chosen among the deployments that have traces.
func (r *Report) traceBaseline() string {
	if len(r.Comparisons) > 0 {
		return cmp.Or(r.Options.Baseline, r.Comparisons[0].Baseline)
	}
	names := r.TracedDeployments()
	if len(names) == 0 {
		return ""
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(r.baselinePreference(a), r.baselinePreference(b)) })
}

// LargestDiff is the diff of traces that added most, or nil.
func LargestDiff(diffs []*TraceDiff) *TraceDiff {
	if len(diffs) == 0 {
		return nil
	}
	return largestBy(diffs, (*TraceDiff).size)
}

// DiffsBetween sets the traces of a later report against those of the same deployment and scenario in an earlier one.
// If each has traces of only one, those are compared whatever they are called.
func DiffsBetween(earlier, later *Report) []*TraceDiff {
	diffs := []*TraceDiff{}
	for _, after := range slices.SortedFunc(maps.Keys(later.profiles), facts.CompareOwners) {
		before := after
		if len(earlier.profiles) == 1 && len(later.profiles) == 1 {
			before = slices.Collect(maps.Keys(earlier.profiles))[0]
		}
		if d := new(Report).diffTraces("the base", "the head", earlier.profiles[before], later.profiles[after]); d != nil {
			d.Baseline = before.Deployment
			d.Deployment = after.Deployment
			diffs = append(diffs, d)
		}
	}
	return diffs
}
