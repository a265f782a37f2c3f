package bench

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"stallwatch/gpuagent/bench/plan"
	"stallwatch/gpuagent/record"
	"stallwatch/gpuagent/sampler"
	"stallwatch/internal/figure"
)

// Options say where an experiment's results and messages go.
type Options struct {
	Out string
	// Sampling needs only its Every and GPUs.
	Sampling sampler.Config
	Progress *Progress
	Log      *log.Logger
}

// Summary is what the bundle holds, whichever run measured it.
type Summary struct {
	// Steps counts those that left anything, complete or not.
	Steps  int
	Totals []Total
	// ProfileFault says why profiles are missing from a bundle that has all its measurements.
	ProfileFault error
}

// runner is one run of the command. Another may have done some of the steps before.
type runner struct {
	plan     *plan.Plan
	folder   folder
	records  map[string]stepRecord
	progress *Progress
	log      *log.Logger
	began    time.Time

	instances []*instance
	onDeath   func(error)
	samples   stepSamples
	// unique is the last value of {unique}.
	unique       atomic.Int64
	profileFault error
}

// Run does the steps that the folder lacks. When it returns, with an error too, no server is left and the folder is a bundle.
func Run(ctx context.Context, p *plan.Plan, o Options) (Summary, error) {
	path, err := filepath.Abs(o.Out)
	if err != nil {
		return Summary{}, err
	}
	r := &runner{plan: p, folder: folder{path, p}, progress: o.Progress, log: o.Log, began: time.Now()}
	r.unique.Store(r.began.UnixMicro())
	var release func()
	r.records, release, err = r.folder.open()
	if err != nil {
		return Summary{}, err
	}
	defer release()
	all := schedule(p)
	left := slices.DeleteFunc(slices.Clone(all), func(s step) bool { return r.records[s.folder()].Complete })
	if len(left) < len(all) {
		r.log.Printf("%s has %d of the %s already", o.Out, len(all)-len(left), figure.Plural(len(all), "step"))
	}
	r.progress.begin(all, left, p, r.records)
	err = r.folder.writeSettings(r.records)
	if err == nil && len(left) > 0 {
		err = r.runSteps(ctx, left, o.Sampling)
	}
	return r.summary(), err
}

func (r *runner) summary() Summary {
	summary := Summary{Steps: len(r.records), ProfileFault: r.profileFault}
	for _, folder := range slices.Sorted(maps.Keys(r.records)) {
		for _, total := range r.records[folder].Totals {
			summary.Totals = addTotal(summary.Totals, total)
		}
	}
	return summary
}

func (r *runner) runSteps(ctx context.Context, steps []step, sampling sampler.Config) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.onDeath = cancel
	if err := r.recordHost(ctx); err != nil {
		return err
	}
	sampling.Source = record.NewSource()
	sampling.Rank = func() int { return 0 }
	sampling.Log = r.log
	sampling.Emit = r.samples.add
	defer sampler.Start(sampling).Stop()
	defer func() {
		r.progress.setDoing("stopping the servers")
		err = errors.Join(err, r.stopFrom(0))
	}()
	for _, s := range steps {
		err := r.runStep(ctx, s)
		if err != nil && s.isProfile() && ctx.Err() == nil {
			r.profileFault = err // the measurements are worth having without it
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) runStep(ctx context.Context, s step) error {
	if err := r.load(ctx, s.loaded); err != nil {
		return err
	}
	files, err := r.folder.scratch()
	if err != nil {
		return err
	}
	r.progress.beginStep()
	r.log.Print(r.progress)
	if s.isProfile() {
		err = r.profile(ctx, s, files)
	} else {
		err = r.measure(ctx, s, files)
	}
	if err == nil {
		r.progress.endStep()
	}
	return err
}

func (r *runner) keep(s step, files string, record stepRecord) error {
	for _, warning := range record.Warnings {
		r.log.Printf("warning: %s: %s", s, warning)
	}
	if err := r.folder.keep(s, files, record); err != nil {
		return err
	}
	r.records[s.folder()] = record
	return r.folder.writeSettings(r.records)
}

// load leaves exactly so many instances running, ready and warm.
func (r *runner) load(ctx context.Context, count int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	first := len(r.instances)
	if count <= first {
		return r.stopFrom(count)
	}
	which := fmt.Sprintf("instances %d to %d", first, count-1)
	if count == first+1 {
		which = fmt.Sprint("instance ", first)
	}
	r.progress.beginLoading("starting " + which)
	r.log.Print(r.progress)
	for index := first; index < count; index++ {
		if err := r.startInstance(index); err != nil {
			return err
		}
	}
	if err := each(ctx, r.instances[first:], awaitReady); err != nil {
		return err
	}
	r.progress.setDoing("warming up " + which)
	return each(ctx, r.instances[first:], r.warmUp)
}

// each works on instances at the same time, until one fails.
func each(ctx context.Context, instances []*instance, do func(context.Context, *instance) error) error {
	group, inner := errgroup.WithContext(ctx)
	for _, in := range instances {
		group.Go(func() error { return do(inner, in) })
	}
	err := group.Wait()
	if err != nil {
		awaitDeath(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *runner) startInstance(index int) error {
	var taken []int
	for _, in := range r.instances {
		taken = append(taken, in.port)
	}
	port, err := choosePort(r.plan.Server, index, taken)
	if err != nil {
		return err
	}
	in, err := launch{r.plan, index, port, r.folder.instanceFolder(index)}.start(r.onDeath)
	if err == nil {
		r.instances = append(r.instances, in)
	}
	return err
}

// warmUp gives an instance every scenario, even those that it will not serve, so that it holds the memory of one in service.
func (r *runner) warmUp(ctx context.Context, in *instance) (err error) {
	const tries = 3 // a server that fails now and then is still worth measuring
	if r.plan.Warmup == 0 {
		return nil
	}
	for _, scenario := range r.plan.Scenarios {
		lane := r.lane(in, scenario, r.plan.Warmup, "")
		for range tries {
			err = sendRounds(ctx, lane, r.plan.Warmup)
			if err == nil || scenario.IsTool() {
				break
			}
		}
		if err != nil {
			return in.fault(fmt.Sprintf("failed its warm-up on %s: %v", scenario.Name, err))
		}
	}
	return nil
}

// stopFrom stops the instances from an index on, all at once.
func (r *runner) stopFrom(first int) error {
	failures := make([]error, len(r.instances))
	var stopping sync.WaitGroup
	for _, in := range r.instances[first:] {
		stopping.Go(func() { failures[in.index] = in.stop() })
	}
	stopping.Wait()
	r.instances = r.instances[:first]
	return errors.Join(failures...)
}
