package goodput

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"stallwatch/internal/stats"
)

// Status is how a run stands.
type Status string

// The states of a run.
const (
	Running  Status = "running"
	Finished Status = "finished"
	Failed   Status = "failed"
	Silent   Status = "silent"
	Stalled  Status = "stalled"
)

// Statuses lists them.
var Statuses = []Status{Running, Stalled, Silent, Finished, Failed}

// IsLive reports whether the job is known to be there.
func (s Status) IsLive() bool { return s == Running || s == Stalled }

// SilentAfter is how long an unfinished run may go without contact.
const SilentAfter = time.Minute

// After is the status once nothing has been heard for so long.
func (s Status) After(quiet time.Duration) Status {
	if s.IsLive() && quiet >= SilentAfter {
		return Silent
	}
	return s
}

// assumedPeak is an A100's dense 16-bit TFLOPS.
const assumedPeak = 312

// Summary is a run's figures. Those of the embedded Rank are the lowest rank's.
// It is stored as JSON when a run's records expire, so a field that is added later is zero for such a run.
type Summary struct {
	Status Status `json:"status"` // Silent comes only from After, since records do not say when they arrived
	Rank
	Job   Job   `json:"job"`
	About About `json:"about"`
	// Starting is set while the run is running, and its last attempt has not yet taken a step.
	Starting bool `json:"starting"`
	// Stall is nil unless the run is stalled, and Failure unless it has failed.
	Stall   *Stall   `json:"stall"`
	Failure *Failure `json:"failure"`
	// LastFailure stays after a restart. PastStalls are the latest of StallCount, without one that goes on.
	LastFailure      *Failure          `json:"last_failure"`
	PastStalls       []Stall           `json:"past_stalls"`
	StallCount       int               `json:"stall_count"`
	CheckpointAdvice *CheckpointAdvice `json:"checkpoint_advice"`
	// IdleSources are those of the job's rank, the largest first.
	IdleSources []IdleSource `json:"idle_sources"`
	Phases      []Phase      `json:"phases"`
	// UncoveredS is the time in steps, kept or lost, that no phase covers. It is null without phases.
	UncoveredS *float64  `json:"uncovered_s"`
	Attempts   []Attempt `json:"attempts"`
	Ranks      []Rank    `json:"ranks"`
	Findings   []Finding `json:"findings"`

	Records int64 `json:"records"`
	Dropped int64 `json:"dropped_records"`
	// Approximate is set only by a run in memory; see New.
	Approximate bool `json:"-"`
}

// Rank is one rank's figures.
type Rank struct {
	Number int `json:"rank"`
	Setup
	// BeganNS is when its wall time began.
	BeganNS   int64   `json:"began_ns"`
	Goodput   float64 `json:"goodput"`
	WallTimeS float64 `json:"wall_time_s"`
	StepTimeS float64 `json:"step_time_s"`
	StepCount int64   `json:"step_count"`
	AvgStepS  float64 `json:"avg_step_s"`
	LostSteps int64   `json:"lost_steps"`
	// LossIsGuess is set if some restart's LossBasis is ByGuess.
	LossIsGuess bool      `json:"loss_is_guess"`
	Restarts    int       `json:"restarts"`
	Breakdown   Breakdown `json:"breakdown"`
	ExitCode    *int      `json:"exit_code"` // of its last attempt
	// StartupS is the time from each attempt's start to its first step, whatever its category.
	StartupS float64 `json:"startup_s"`
	// BeforeSpansS is the part of it before the attempt's first span, which imports take.
	BeforeSpansS float64 `json:"before_spans_s"`
	// StartupBreakdown is the part of it in spans, by category. The rest of it is idle.
	StartupBreakdown map[string]float64 `json:"startup_breakdown,omitempty"`
	// ShutdownS is the idle time from its last span to a clean exit.
	ShutdownS float64 `json:"shutdown_s"`
	// PhaseS is each phase's seconds in steps, kept or lost.
	PhaseS map[string]float64 `json:"phase_s"`

	TokensPerS  *float64 `json:"tokens_per_s"`
	SamplesPerS *float64 `json:"samples_per_s"`
	MFU         *float64 `json:"mfu"`
	PeakTFLOPS  *float64 `json:"peak_tflops"`
	PeakAssumed bool     `json:"peak_assumed"`
	// MFUDoubt says why the count of parameters or GPUs behind MFU may be wrong.
	MFUDoubt string `json:"mfu_doubt,omitempty"`
}

// Breakdown is seconds by category, and their sum under WallTime.
type Breakdown map[string]float64

// Categories lists those that took time: steps first, then the largest.
func (b Breakdown) Categories() []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(b)), func(name string) bool { return name == WallTime || name == Step || b[name] == 0 })
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(b[y], b[x]) })
	return append([]string{Step}, names...)
}

// Share is a category's part of the wall time.
func (b Breakdown) Share(category string) float64 { return share(b[category], b[WallTime]) }

// Stepping is the time in steps, kept or lost.
func (b Breakdown) Stepping() float64 { return b[Step] + b[LostProgress] }

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// Phase is the time in one phase, less the phases inside it.
type Phase struct {
	Name   string  `json:"name"`
	Count  int64   `json:"count"`
	TotalS float64 `json:"total_s"`
	MeanS  float64 `json:"mean_s"`
	P95S   float64 `json:"p95_s"`
	// InStepS is the part of TotalS that lies in steps, kept or lost.
	InStepS float64 `json:"in_step_s"`
}

// Attempt is the time from a job_start to the last record before the next.
type Attempt struct {
	StartNS   int64     `json:"start_ns"`
	EndNS     int64     `json:"end_ns"`
	FirstStep *int64    `json:"first_step"`
	LastStep  *int64    `json:"last_step"`
	ExitCode  *int      `json:"exit_code"`
	LossBasis LossBasis `json:"loss_basis,omitempty"`
}

// Summary returns the run's figures. Later records do not change them.
func (r *Run) Summary() (*Summary, error) {
	if err := r.countAllPending(); err != nil {
		return nil, err
	}
	s := &Summary{
		Status: Running, Rank: Rank{Breakdown: newBreakdown(), PhaseS: map[string]float64{}},
		Phases: []Phase{}, Attempts: []Attempt{}, Ranks: []Rank{}, IdleSources: []IdleSource{},
		Records: r.state.Records, Approximate: r.state.Approximate,
	}
	var views []rankView
	for _, rank := range r.state.timedRanks() {
		view := r.state.viewOf(rank)
		views = append(views, view)
		s.Ranks = append(s.Ranks, view.Rank)
	}
	for _, rank := range r.state.Ranks {
		s.Dropped += rank.Dropped
	}
	s.Dropped = max(s.Dropped, r.state.missing())
	s.Job = jobOf(lastAttempt(views))
	s.About = r.state.about(lastAttempt(views))
	if len(views) > 0 {
		s.IdleSources = r.state.withoutStalls(r.state.Ranks[s.Job.Rank]).idleSources()
		lowest := &views[0]
		s.Rank = lowest.Rank
		s.Attempts = lowest.attempts
		s.Status = r.state.statusOf(views)
		s.LastFailure = r.state.lastFailure(views)
		s.CheckpointAdvice = checkpointAdvice(views)
		s.Phases, s.UncoveredS = r.state.phases(lowest.accounts)
	}
	if s.Status == Failed {
		s.Failure = s.LastFailure
	}
	r.state.setStalls(s, views)
	s.Starting = s.Status == Running && r.state.isStarting(views)
	s.Findings = findings(&runView{Summary: s, ranks: views, state: &r.state})
	return s, nil
}

// SetQuiet is for a run that nothing has been heard of for so long.
func (s *Summary) SetQuiet(quiet time.Duration) {
	s.Status = s.Status.After(quiet)
	if s.Status != Stalled && s.Stall != nil {
		s.PastStalls = append(s.PastStalls, *s.Stall)
		s.Stall = nil
	}
}

func (s *state) isStarting(views []rankView) bool {
	var lastStart, lastStepEnd int64
	for i := range views {
		lastStart = max(lastStart, views[i].lastStart())
		lastStepEnd = max(lastStepEnd, views[i].lastStepEnd)
	}
	return lastStepEnd <= max(lastStart, s.Watch.CommandStarted)
}

// statusOf goes by the last attempt's ranks. Once an agent has started its command again, they are history too.
func (s *state) statusOf(views []rankView) Status {
	var lastExit int64
	for i := range views {
		for _, e := range views[i].accounts.Exits {
			lastExit = max(lastExit, e.At)
		}
	}
	if s.Watch.CommandStarted > lastExit {
		return Running
	}
	status := Finished
	for _, rank := range lastAttempt(views) {
		if rank.ExitCode == nil {
			status = Running
		} else if *rank.ExitCode != 0 {
			return Failed
		}
	}
	return status
}

func newBreakdown() Breakdown {
	return Breakdown{Step: 0, Checkpoint: 0, Eval: 0, Compilation: 0, DataLoading: 0, Idle: 0, Restart: 0, LostProgress: 0, WallTime: 0}
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }

// phases returns a rank's phases, the largest first, and the seconds in steps that none of them covers.
func (s *state) phases(rank *rankAccounts) (phases []Phase, uncoveredS *float64) {
	phases = []Phase{}
	durations := rank.Totals.phaseDurations()
	uncovered := rank.Totals.Bare
	for id, p := range rank.Totals.Phases {
		uncovered -= p.Recorded
		phases = append(phases, Phase{
			Name: s.Names.List[id], Count: p.Count, TotalS: seconds(p.Self), InStepS: seconds(p.InStep),
			MeanS: share(seconds(p.Self), float64(p.Count)), P95S: durations[id].Quantile(0.95),
		})
	}
	if len(phases) == 0 {
		return phases, nil
	}
	slices.SortFunc(phases, func(a, b Phase) int { return cmp.Or(cmp.Compare(b.TotalS, a.TotalS), cmp.Compare(a.Name, b.Name)) })
	return phases, stats.Finite(seconds(max(0, uncovered)))
}
