package goodput

import "slices"

// Position is where a live run stands, from which steps that are still to come can be chosen.
type Position struct {
	// Ranks are those of the last attempt that have taken a step and have not ended, lowest first.
	Ranks []int
	// LastStep is the highest number of a step that one of them has ended.
	LastStep int64
	// StepS is the usual time between the ends of two recent steps, and Stride is by how much their numbers differ.
	StepS  float64
	Stride int64
}

// Position has no ranks unless the run is taking steps.
func (r *Run) Position() (Position, error) {
	summary, err := r.Summary()
	if err != nil {
		return Position{}, err
	}
	var views []rankView
	for _, rank := range r.state.timedRanks() {
		views = append(views, r.state.viewOf(rank))
	}
	position := Position{StepS: summary.AvgStepS, Stride: 1}
	var leader *rankAccounts
	for _, k := range lastAttempt(views) {
		rank := r.state.Ranks[k.Number]
		w := rank.lastWindowWithSteps()
		if w == nil || k.ExitCode != nil {
			continue
		}
		position.Ranks = append(position.Ranks, k.Number)
		if leader == nil || w.Marks.TopStep > position.LastStep {
			leader = rank
			position.LastStep = w.Marks.TopStep
		}
	}
	if leader == nil {
		return position, nil
	}
	items, err := r.itemsOf(leader.lastWindowWithSteps())
	position.measure(items)
	return position, err
}

// lastWindowWithSteps is nil if the rank's last attempt has no step.
func (rank *rankAccounts) lastWindowWithSteps() *window {
	for _, w := range slices.Backward(rank.Windows) {
		if len(rank.Starts) > 0 && w.From < rank.Starts[len(rank.Starts)-1] {
			break
		}
		if w.Marks.hasSteps() {
			return w
		}
	}
	return nil
}

// measure takes medians, so that a first step that compiled, or a checkpoint, does not make the run look slow.
func (p *Position) measure(items []item) {
	const recent = 32
	steps := slices.DeleteFunc(items, func(it item) bool { return !it.isStep() })
	steps = steps[max(0, len(steps)-recent):]
	if len(steps) < 2 {
		return
	}
	var gaps, strides []int64
	for i := 1; i < len(steps); i++ {
		gaps = append(gaps, steps[i].end-steps[i-1].end)
		strides = append(strides, steps[i].step-steps[i-1].step)
	}
	slices.Sort(gaps)
	slices.Sort(strides)
	p.StepS = seconds(max(0, gaps[len(gaps)/2]))
	p.Stride = max(1, strides[len(strides)/2])
	p.LastStep = steps[len(steps)-1].step // a trainer that counts from 0 in each epoch has had higher numbers
}
