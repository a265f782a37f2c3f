package limit

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
)

const (
	checkEvery = 10 * time.Millisecond
	// tidyFor is how long stopped work gets to remove its files.
	tidyFor = 250 * time.Millisecond
)

// Work bounds a process that does one job. A zero is no limit.
type Work struct {
	Memory int64
	Time   time.Duration
	// Nesting is that of JSON. A zero leaves it as it is.
	Nesting int
}

// Do runs job, and returns soon after a limit is passed or ctx ends, even if job does not.
// The memory is the whole process's, which should end after an error.
func (w Work) Do(ctx context.Context, job func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if w.Nesting > 0 {
		defer jsonscan.LimitDepth(jsonscan.MaxDepth())
		jsonscan.LimitDepth(w.Nesting)
	}
	if w.Time > 0 {
		timer := time.AfterFunc(w.Time, func() { stop(Exceeded("reading it takes longer", w.Time.String(), "--max-time")) })
		defer timer.Stop()
	}
	if before := debug.SetMemoryLimit(-1); w.Memory > 0 {
		debug.SetMemoryLimit(min(before, w.Memory/4*3)) // so that garbage is collected before it counts
		defer debug.SetMemoryLimit(before)
	}
	if os.Getenv("GOGC") == "" { // what is kept is mostly numbers, so collecting often costs little
		defer debug.SetGCPercent(debug.SetGCPercent(50))
	}
	done := make(chan error, 1)
	go func() { done <- job(ctx) }()
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case err := <-done:
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		case <-ticker.C:
			if w.Memory > 0 && MemoryInUse() > w.Memory {
				stop(Exceeded("reading it takes more memory", figure.Bytes(w.Memory), "--max-memory"))
			}
		}
	}
	select {
	case <-done: //nolint:errcheck // the cause of the stop is what counts
	case <-time.After(tidyFor):
	}
	return context.Cause(ctx)
}

// MemoryInUse is what Go holds of the machine's memory, in bytes.
func MemoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
