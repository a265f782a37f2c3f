package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/span"
)

// DeletedRecord is the metric with which the server begins a run that was deleted while its job went on.
const DeletedRecord = "server.deleted_while_live"

// maxCharted is how many of a rank's attempts, the latest, keep a curve of their steps.
const maxCharted = 30

// process is what one source has done on a rank. Attempts are told apart by time, and this shows where that misleads.
type process struct {
	Started       int64 // its job_start, or 0
	Stepping      interval
	LastStepStart int64
}

func (rank *rankAccounts) process(source string) *process {
	if rank.Processes[source] == nil {
		rank.Processes[source] = &process{Stepping: interval{plusInf, minusInf}}
	}
	return rank.Processes[source]
}

func (p *process) addStep(it *item) {
	p.Stepping = interval{min(p.Stepping.From, it.start), max(p.Stepping.To, it.end)}
	p.LastStepStart = max(p.LastStepStart, it.start)
}

// chartStep adds a step to the curve of the attempt that it is known to be in so far.
// A trainer's job_start comes before its steps, unless records are sent out of order.
func (rank *rankAccounts) chartStep(it *item, length float64) {
	var begun int64
	if next, _ := slices.BinarySearch(rank.Starts, it.start+1); next > 0 {
		begun = rank.Starts[next-1]
	}
	if rank.AttemptSteps[begun] == nil {
		rank.AttemptSteps[begun] = &series{}
	}
	rank.AttemptSteps[begun].add(it.step, length, 1)
	if len(rank.AttemptSteps) > maxCharted {
		delete(rank.AttemptSteps, slices.Min(slices.Collect(maps.Keys(rank.AttemptSteps))))
	}
}

// attemptCurves is nil unless several attempts have steps.
func (rank *rankAccounts) attemptCurves() (curves []Curve) {
	if len(rank.AttemptSteps) < 2 || rank.AttemptSteps[0] != nil {
		return nil
	}
	for i, begun := range slices.Compact(slices.Clone(rank.Starts)) {
		if steps := rank.AttemptSteps[begun]; steps != nil {
			wide := steps.widened(max(steps.Shift, rank.Steps.Shift))
			curves = append(curves, wide.curve(fmt.Sprint("attempt ", i+1)))
		}
	}
	return curves
}

// adopt gives a rank whose job_start was deleted a new one, at its first record that is left.
func (s *state) adopt(rank *rankAccounts, record *span.Record) {
	isUncounted := len(rank.Windows) == 1 && rank.Windows[0].ID == 0
	switch {
	case !s.WasDeleted || record.Name == "job_start":
	case len(rank.Starts) == 0:
		rank.Starts = []int64{record.Start}
		rank.IsAdopted = true
	case rank.IsAdopted && isUncounted:
		rank.Starts[0] = min(rank.Starts[0], record.Start)
	}
}

func deletedWhileLive(run *runView) *Finding {
	if !slices.ContainsFunc(run.ranks, func(v rankView) bool { return v.accounts.IsAdopted }) {
		return nil
	}
	return &Finding{Text: "This run was deleted while its job went on. These figures cover only the time since then."}
}

func overlappingAttempts(run *runView) *Finding {
	for _, v := range run.ranks {
		begun := slices.DeleteFunc(slices.Collect(maps.Values(v.accounts.Processes)), func(p *process) bool {
			return p.Started == 0 || p.Stepping.length() == 0
		})
		slices.SortFunc(begun, func(a, b *process) int { return cmp.Compare(a.Stepping.From, b.Stepping.From) })
		for i := 1; i < len(begun); i++ {
			if shared := begun[i].Stepping.within(minusInf, begun[i-1].Stepping.To).length(); shared > 0 {
				return &Finding{Text: fmt.Sprintf("Two processes took steps as rank %d at the same time, for %s, so the restarts and lost steps here are wrong. "+
					"Give each job its own --run name. If this is one job, a host's clock was set back.", v.Number, Duration(seconds(shared)))}
			}
		}
	}
	return nil
}

// LeaveOut counts a stored record whose time cannot be right, in place of Add.
func (r *Run) LeaveOut() { r.state.Misdated++ }

// No job runs for so long, or waits so long for its restart.
const longestRun = 5 * 365 * 24 * time.Hour

func clock(run *runView) *Finding {
	if run.state.Misdated > 0 {
		return &Finding{Text: fmt.Sprintf("%s dated in the future had to be left out. Check the hosts' clocks.", figure.Plural(int(run.state.Misdated), "record"))}
	}
	for _, v := range run.ranks {
		if v.WallTimeS > longestRun.Seconds() {
			return &Finding{Text: fmt.Sprintf("The records of rank %d lie years apart, so its wall time and goodput are wrong. Check its host's clock.", v.Number)}
		}
		for i := 1; i < len(v.attempts); i++ {
			if v.seemsReversed(i) {
				return &Finding{Text: fmt.Sprintf("Attempt %d seems to go on from attempt %d, which is dated after it. "+
					"If a clock was set back between them, the lost steps and the status here are wrong.", i, i+1)}
			}
		}
	}
	return nil
}

// seemsReversed reports whether attempt i, by time, was really the one before i-1.
func (v *rankView) seemsReversed(i int) bool {
	earlier, later := v.attempts[i-1], v.attempts[i]
	if earlier.FirstStep == nil || later.FirstStep == nil || later.LossBasis != ByStepNumbers {
		return false
	}
	resumesIt := *later.FirstStep < *earlier.FirstStep && *earlier.FirstStep <= *later.LastStep+1 && *later.LastStep < *earlier.LastStep
	hasNoOtherSource := i == 1 || v.attempts[i-2].LastStep == nil || *v.attempts[i-2].LastStep+1 < *earlier.FirstStep
	return resumesIt && hasNoOtherSource
}
