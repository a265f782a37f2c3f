package profiles

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
)

const (
	// firstLead is how far ahead the first round's steps lie. A record takes a second to come, and a request another to go.
	// Each later round has twice the lead.
	firstLead = 4 * time.Second
	maxRounds = 4
	// slack is added to the time that a round's steps should take, for a checkpoint, and for writing and sending traces.
	slack = 5 * time.Minute
	// maxDetail is the characters kept of a rank's own words.
	maxDetail = 300
)

// Desk takes requests and answers. It is safe for concurrent use.
type Desk struct {
	store  Store
	runs   *runs.Keeper
	submit Submit
	log    *slog.Logger

	// changing is held from reading a profile to changing it or its answers.
	changing sync.Mutex
	// started is when Advance was first called. Time for which the server was down counts against no rank.
	started time.Time
	// stuck has, by a profile's ID, the words for what last kept it from advancing. A full disk could not store them.
	stuck sync.Map
}

// New returns a Desk, which goes by the Keeper's clock. Call Run to have profiles advance.
func New(store Store, keeper *runs.Keeper, submit Submit, log *slog.Logger) *Desk {
	return &Desk{store: store, runs: keeper, submit: submit, log: log}
}

// Ask begins a profile of a run that is taking steps.
func (d *Desk) Ask(ctx context.Context, name string, steps int64, by string) (Profile, error) {
	if steps < 1 || steps > span.MaxProfileSteps {
		return Profile{}, fault.InField("steps", "steps must be a whole number from 1 to %d", span.MaxProfileSteps)
	}
	run, err := d.runs.Read(ctx, name, false)
	if err != nil {
		return Profile{}, err
	}
	if status := run.Summary.Status; status != goodput.Running {
		return Profile{}, fault.New(fault.NotReady, "only a running job can be profiled, and this run's status is %s", status)
	}
	position, err := d.runs.Position(ctx, name)
	if err != nil {
		return Profile{}, err
	}
	if len(position.Ranks) == 0 {
		return Profile{}, fault.New(fault.NotReady, "the job has not taken a step yet; ask again when it has")
	}
	p := Profile{Run: name, Status: Waiting, AskedBy: by, Asked: d.runs.Now()}
	p.Steps = steps
	p.nextRound(position, p.Asked)
	id, err := d.store.AddProfile(ctx, p)
	if err != nil {
		return Profile{}, err
	}
	return d.store.Profile(ctx, id)
}

// nextRound chooses steps that every rank should hear of in time.
func (p *Profile) nextRound(position goodput.Position, now time.Time) {
	const shortestStepS, longestWaitS = 1e-6, 7 * 24 * 3600
	lead := firstLead << p.Round
	stepS := max(position.StepS, shortestStepS)
	// One step is under way, and the profiler starts at the end of the step before the first.
	ahead := 2 + math.Ceil(lead.Seconds()/stepS)
	p.Round++
	p.RoundBegan = now
	p.Ranks = position.Ranks
	p.FirstStep = int64(min(float64(position.LastStep)+ahead*float64(position.Stride), span.MaxStep))
	expectedS := (ahead + float64(p.Steps)) * stepS
	p.Allowed = slack + time.Duration(min(3*expectedS, longestWaitS)*float64(time.Second))
}

// Get returns one of a run's profiles.
func (d *Desk) Get(ctx context.Context, run string, id int64) (Profile, error) {
	p, err := d.store.Profile(ctx, id)
	if err == nil && p.Run != run {
		return Profile{}, ErrNotFound
	}
	return d.WithTrouble(p), err
}

// WithTrouble gives an open profile the Problem that holds it up, if one does.
func (d *Desk) WithTrouble(p Profile) Profile {
	if trouble, isStuck := d.stuck.Load(p.ID); isStuck && p.IsOpen() {
		p.Problem = trouble.(string)
	}
	return p
}

// Answer stores a rank's answer, with its gzipped trace if it has one. Sending it again changes nothing.
// All of a profile's traces may have mostBytes.
func (d *Desk) Answer(ctx context.Context, run string, answer span.ProfileAnswer, trace []byte, mostBytes int64) error {
	if _, isKnown := reasons[answer.Outcome]; !isKnown && answer.Outcome != span.Traced {
		return fault.InField("outcome", "%q is no outcome of a profile", answer.Outcome)
	}
	if (answer.Outcome == span.Traced) != (len(trace) > 0) {
		return fault.New(fault.Invalid, "the outcome %s, and no other, comes with a trace", span.Traced)
	}
	detail := []rune(figure.Printable(answer.Detail))
	answer.Detail = string(detail[:min(len(detail), maxDetail)])

	d.changing.Lock()
	defer d.changing.Unlock()
	p, err := d.Get(ctx, run, answer.ID)
	if err != nil {
		return err
	}
	if p.Status != Waiting || p.Round != answer.Round || !slices.Contains(p.Ranks, answer.Rank) {
		return ErrClosed
	}
	others, err := d.store.TraceBytes(ctx, p.ID, answer.Rank)
	if err != nil {
		return err
	}
	if len(trace) > 0 && others+int64(len(trace)) > mostBytes {
		return fault.New(fault.OverLimit, "the profile's traces are over this server's limit of %s (--max-upload)", figure.Bytes(mostBytes))
	}
	return d.store.SaveAnswer(context.WithoutCancel(ctx), answer, trace)
}

// Run advances the open profiles until ctx ends.
func (d *Desk) Run(ctx context.Context) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			d.Advance(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// Advance takes each open profile as far as its answers and the time allow. Only one goroutine may call it.
func (d *Desk) Advance(ctx context.Context) {
	if d.started.IsZero() {
		d.started = d.runs.Now()
	}
	open, err := d.store.OpenProfiles(ctx)
	if err != nil && ctx.Err() == nil {
		d.log.Error("the open profiles were not read", "error", err)
	}
	for _, p := range open {
		var err error
		if p.Status == Waiting {
			err = d.review(ctx, &p)
		}
		if err == nil && p.Status == Packing {
			err = d.pack(ctx, p)
		}
		d.noteTrouble(ctx, p, err)
	}
}

func (d *Desk) noteTrouble(ctx context.Context, p Profile, err error) {
	if err == nil || ctx.Err() != nil || errors.Is(err, runs.ErrNotFound) {
		d.stuck.Delete(p.ID)
		return
	}
	if _, wasStuck := d.stuck.Swap(p.ID, troubleText(err)); !wasStuck {
		d.log.Error("a profile is held up", "run", p.Run, "error", err)
	}
}
