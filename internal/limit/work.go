package limit

import (
	"context"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
)

const (
	memoryCheckInterval = 10 * time.Millisecond
	// cleanupTime is how long stopped work gets to remove its files.
	cleanupTime = 250 * time.Millisecond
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
		oldDepth := jsonscan.MaxDepth()
		defer jsonscan.LimitDepth(oldDepth)
		jsonscan.LimitDepth(w.Nesting)
	}
	if w.Time > 0 {
		timer := time.AfterFunc(w.Time, func() { stop(Exceeded("reading it takes longer", w.Time.String(), "--max-time")) })
		defer timer.Stop()
	}
	restoreCollector := tuneCollector(w.Memory)
	defer restoreCollector()

	done := make(chan error, 1)
	go func() { done <- job(ctx) }()
	ticker := time.NewTicker(memoryCheckInterval)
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
	case <-time.After(cleanupTime):
	}
	return context.Cause(ctx)
}
