package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"time"

	"stallwatch/gpuagent/bench/load"
)

// profile takes one instance's profile while the step's other instances are kept busy. Nothing is measured.
// Only one is profiled at a time, since a profiler takes the host's time from the others, and writing its trace stalls its instance.
func (r *runner) profile(ctx context.Context, s step, files string) error {
	began := time.Now()
	in := r.instances[s.profiled]
	lanes := r.lanes(s, filepath.Join(filepath.Dir(files), "dropped"))
	for i := range lanes {
		lanes[i].Requests = 1
	}
	work := r.lane(in, s.work[s.profiled], r.plan.Profile.Requests, "")
	var before map[string]int64
	lanes[s.profiled] = load.Lane{Workers: 1, LeadIn: 1, Requests: 1, Once: true, Send: func(ctx context.Context, turn load.Turn) load.Result {
		result := load.Result{Start: time.Now()}
		if turn.Measured {
			before = filesUnder(in.out)
			result.Err = r.underProfiler(ctx, in, work)
		} else {
			result.Err = sendRounds(ctx, work, 1)
		}
		result.End = time.Now()
		return result
	}}
	if _, err := r.drive(ctx, s, lanes); err != nil {
		return err
	}
	traces, err := awaitNewFiles(ctx, in.out, before, r.plan.Profile.Timeout)
	if err != nil {
		return err
	}
	for name := range traces {
		if err := move(filepath.Join(in.out, name), filepath.Join(files, s.folderOf(s.profiled), name)); err != nil {
			return err
		}
	}
	return r.keep(s, files, stepRecord{Complete: true, Seconds: time.Since(began).Seconds()})
}

func (r *runner) underProfiler(ctx context.Context, in *instance, work load.Lane) error {
	profile := r.plan.Profile
	if err := in.client.Call(ctx, http.MethodPost, profile.Start, profile.Timeout); err != nil {
		return fmt.Errorf("its profiler did not start: %w", err)
	}
	err := sendRounds(ctx, work, profile.Requests)
	if stopErr := in.client.Call(ctx, http.MethodPost, profile.Stop, profile.Timeout); stopErr != nil {
		return errors.Join(err, fmt.Errorf("its profiler did not stop: %w", stopErr))
	}
	return err
}

// sendRounds sends n requests for each worker, or runs a tool once. It fails if none succeeds.
func sendRounds(ctx context.Context, lane load.Lane, n int) (err error) {
	if lane.Once {
		n = 1
	}
	for _, result := range load.Batch(ctx, lane, n*lane.Workers) {
		if result.Err == nil {
			return nil
		}
		err = result.Err
	}
	return err
}

// awaitNewFiles waits until a folder has files that it lacked before, and they have stopped growing.
// Servers go on writing and compressing a trace after their route has answered.
func awaitNewFiles(ctx context.Context, folder string, before map[string]int64, timeout time.Duration) (map[string]int64, error) {
	const quietFor, firstWithin = 2 * time.Second, time.Minute
	began := time.Now()
	changed := began
	var added map[string]int64
	for ctx.Err() == nil {
		now := filesUnder(folder)
		maps.DeleteFunc(now, func(name string, size int64) bool {
			_, isOld := before[name]
			return isOld || size == 0
		})
		if !maps.Equal(now, added) {
			added = now
			changed = time.Now()
		}
		switch {
		case len(added) > 0 && time.Since(changed) > quietFor:
			return added, nil
		case len(added) == 0 && time.Since(began) > min(timeout, firstWithin):
			return nil, fmt.Errorf("the server wrote no trace into %s, its {out}", folder)
		case time.Since(began) > timeout+quietFor:
			return nil, fmt.Errorf("the files in %s were still growing after %v, the profile's timeout", folder, timeout)
		}
		sleep(ctx, 100*time.Millisecond)
	}
	return nil, context.Cause(ctx)
}
