package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"stallwatch/internal/archive"
	"stallwatch/internal/catalog"
	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
	"stallwatch/internal/history"
	"stallwatch/internal/report"
)

const (
	// maxAttempts keeps a bundle that kills the server from doing so at every start.
	maxAttempts = 5
	// retryAfter is the pause after the database has refused a write.
	retryAfter = 2 * time.Second
)

type job struct {
	progress archive.Progress
	cancel   context.CancelFunc
}

// Run analyses uploads on so many workers until ctx ends. What was in progress is queued again.
func (q *Queue) Run(ctx context.Context, workers int) error {
	if err := q.store.Requeue(context.WithoutCancel(ctx), false); err != nil {
		return err
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { q.work(ctx) })
	}
	group.Wait()
	return q.store.Requeue(context.WithoutCancel(ctx), true)
}

func (q *Queue) work(ctx context.Context) {
	for ctx.Err() == nil {
		entry, err := q.store.Claim(ctx)
		switch {
		case err == nil:
			q.nudge() // there may be more, for another worker
			q.process(ctx, entry)
		case errors.Is(err, catalog.ErrNotFound):
			select {
			case <-q.wake:
			case <-ctx.Done():
			}
		default:
			q.pause(ctx, err)
		}
	}
}

func (q *Queue) pause(ctx context.Context, cause error) {
	if ctx.Err() != nil {
		return
	}
	q.log.Error("the queue cannot write to the database, and will try again", "error", cause)
	select {
	case <-time.After(retryAfter):
	case <-ctx.Done():
	}
}

func (q *Queue) process(ctx context.Context, entry catalog.Entry) {
	j := &job{}
	ctx, j.cancel = context.WithCancel(ctx)
	q.mutex.Lock()
	q.running[entry.ID] = j
	q.mutex.Unlock()
	defer q.release(entry.ID)

	began := time.Now()
	err := q.analyse(ctx, entry, j)
	if err == nil {
		q.log.Info("analysed", "report", entry.ID, "bytes", entry.Size, "took", time.Since(began).Round(time.Millisecond))
		return
	}
	reason := "the server could not finish the analysis; its log has the cause. Upload the bundle again to retry."
	if unusable, ok := errors.AsType[*facts.UnusableError](err); ok {
		reason = unusable.Reason
	} else if ctx.Err() == nil {
		q.log.Error("analysis failed", "report", entry.ID, "error", err)
	}
	for ctx.Err() == nil {
		if err = q.store.Fail(ctx, entry.ID, reason); err == nil {
			return
		}
		q.pause(ctx, err)
	}
}

func (q *Queue) analyse(ctx context.Context, entry catalog.Entry, j *job) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if entry.Attempts > maxAttempts {
		return &facts.UnusableError{Reason: fmt.Sprintf("the server died %d times while reading it, perhaps for lack of memory. Upload it again to retry.", maxAttempts)}
	}
	source := q.source(entry)
	source.Progress = &j.progress
	analysis, err := facts.Collect(ctx, source, q.Reading)
	if err != nil {
		return err
	}
	r, err := report.New(&analysis.Facts, report.Options{})
	if err != nil {
		return err
	}
	return q.store.Finish(ctx, entry.ID, catalog.Result{Analysis: analysis, Verdict: r.Verdict, Values: history.Values(r)})
}

func (q *Queue) source(entry catalog.Entry) archive.Source {
	return archive.Source{Path: q.blobs.Path(entry.Hash), Name: entry.FileName}
}

// Reopen reads one trace from a report's archive. That can take as long as the
// analysis did and holds every event in memory, so calls take turns.
func (q *Queue) Reopen(ctx context.Context, entry catalog.Entry, trace string) (*gpu.Recording, error) {
	q.reopening.Lock()
	defer q.reopening.Unlock()
	return facts.Reopen(ctx, q.source(entry), q.Reading, trace)
}
