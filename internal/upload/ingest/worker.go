package ingest

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

const (
	// A reader cannot crash the server, but a container that runs out of memory may be killed whole.
	// So a death counts against a bundle whose reader had over heavy bytes, and maxAttempts of them fail it.
	heavy       = 256 << 20
	maxAttempts = 3
	// retryAfter is the pause after the database has refused a write.
	retryAfter = 2 * time.Second
)

type job struct {
	progress float64
	cancel   context.CancelFunc
}

// Run analyses uploads on so many workers, and looks after the archives, until ctx ends.
// What was in progress is queued again.
func (q *Queue) Run(ctx context.Context, workers int) error {
	if !q.insist(ctx, func() error { return q.store.Requeue(ctx, false) }) {
		return nil
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { q.work(ctx) })
	}
	group.Go(func() { q.keepArchives(ctx) })
	group.Go(func() { q.rebuildOutdated(ctx) })
	group.Wait()
	return q.store.Requeue(context.WithoutCancel(ctx), true)
}

func (q *Queue) work(ctx context.Context) {
	for ctx.Err() == nil {
		entry, err := q.store.Claim(ctx)
		switch {
		case err == nil:
			nudge(q.wake) // there may be more, for another worker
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

// insist repeats a write until it works, or ctx ends.
func (q *Queue) insist(ctx context.Context, write func() error) (worked bool) {
	for ctx.Err() == nil {
		err := write()
		if err == nil {
			return true
		}
		q.pause(ctx, err)
	}
	return false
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
	result, err := q.analyse(ctx, entry, j)
	if err == nil {
		for err = q.store.Finish(ctx, entry.ID, result); limit.IsDiskFull(err); err = q.store.Finish(ctx, entry.ID, result) {
			q.pause(ctx, err)
		}
	}
	if err == nil {
		q.log.Info("analysed", "report", entry.ID, "bytes", entry.Size, "took", time.Since(began).Round(time.Millisecond))
		return
	}
	reason, isOurs := Explain(err)
	if isOurs && ctx.Err() == nil {
		q.log.Error("analysis failed", "report", entry.ID, "error", err)
	} else if ctx.Err() == nil {
		q.log.Info("bundle refused", "report", entry.ID, "reason", reason)
	}
	q.insist(ctx, func() error { return q.store.Fail(ctx, entry.ID, reason) })
}

// Explain words a failed reading for the bundle's sender, and says whether the server is to blame.
func Explain(err error) (reason string, isOurs bool) {
	known := fault.Of(err)
	switch {
	case known.Code == fault.Unusable, known.Code == fault.OverLimit:
		return known.Message, false
	case known.Code == fault.Crashed:
		reason = known.Message
	case limit.IsDiskFull(err):
		reason = "the server's disk is full"
	case errors.Is(err, blob.ErrMissing):
		reason = "its archive is missing from the server's store"
	default:
		reason = "the server could not finish the analysis; its log has the cause"
	}
	return reason + ". Upload the bundle again to retry.", true
}

func (q *Queue) analyse(ctx context.Context, entry catalog.Entry, j *job) (catalog.Result, error) {
	if entry.Attempts >= maxAttempts {
		return catalog.Result{}, fault.New(fault.Unusable, "the server died %d times while reading it, perhaps for lack of memory. Upload it again to retry.", maxAttempts)
	}
	counted := false
	return q.read(ctx, entry, isolate.Job{}, func(status isolate.Status) {
		q.mutex.Lock()
		j.progress = max(j.progress, status.Progress)
		q.mutex.Unlock()
		if status.Memory > heavy && !counted {
			counted = q.store.CountAttempt(ctx, entry.ID) == nil
		}
	})
}

// read does a job on an entry's archive.
func (q *Queue) read(ctx context.Context, entry catalog.Entry, job isolate.Job, watch func(isolate.Status)) (result catalog.Result, err error) {
	if entry.ArchiveExpired {
		return result, catalog.ErrExpired
	}
	job.Name, job.Options = entry.FileName, q.Reading
	if job.Options.TempDir, err = q.blobs.Scratch(); err != nil {
		return result, err
	}
	defer os.RemoveAll(job.Options.TempDir)
	if job.Path, err = q.blobs.Fetch(ctx, entry.Hash, job.Options.TempDir); err != nil {
		return result, err
	}
	return q.Reader.Run(ctx, job, watch)
}
