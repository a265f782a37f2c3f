package ingest

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

// A reader cannot crash the server, but a container that runs out of memory may be killed whole. So if the server dies
// while a reader holds more than heavyMemory, that counts as an attempt at its bundle, and maxAttempts of them fail it.
const (
	heavyMemory = 256 << 20
	maxAttempts = 3
)

type job struct {
	progress float64
	cancel   context.CancelFunc
}

// Run analyses uploads on so many workers, and looks after the archives, until ctx ends.
// What was in progress is queued again.
func (q *Queue) Run(ctx context.Context, workers int) error {
	requeued := q.retryWrite(ctx, func() error { return q.store.Requeue(ctx, false) }) == nil
	if !requeued {
		return nil // ctx ended first, which is an orderly stop
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { q.work(ctx) })
	}
	group.Go(func() { q.tidyArchives(ctx) })
	group.Go(func() { q.rebuildOutdated(ctx) })
	group.Wait()
	return q.store.Requeue(context.WithoutCancel(ctx), true)
}

func (q *Queue) work(ctx context.Context) {
	for ctx.Err() == nil {
		entry, err := q.claim(ctx)
		if err != nil { // the queue is empty, or ctx has ended
			select {
			case <-q.wakeWorker:
			case <-ctx.Done():
			}
			continue
		}
		wakeUp(q.wakeWorker) // there may be more, for another worker
		q.process(ctx, entry)
	}
}

func (q *Queue) claim(ctx context.Context) (entry catalog.Entry, err error) {
	err = q.retryWrite(ctx, func() error {
		entry, err = q.store.Claim(ctx)
		if errors.Is(err, catalog.ErrNotFound) {
			return backoff.Permanent(err)
		}
		return err
	})
	return entry, err
}

func (q *Queue) process(ctx context.Context, entry catalog.Entry) {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{cancel: cancel}
	q.mutex.Lock()
	q.running[entry.ID] = j
	q.mutex.Unlock()
	defer q.release(entry.ID)

	began := time.Now()
	err := untilCurrent(func() error {
		result, err := q.analyse(ctx, entry, j)
		if err != nil {
			return err
		}
		return q.finish(ctx, entry.ID, result)
	})
	switch {
	case err == nil:
		q.log.Info("analysed", "report", entry.ID, "bytes", entry.Size, "took", time.Since(began).Round(time.Millisecond))
		q.tellOf(ctx, entry.ID)
	case ctx.Err() == nil: // else the report was deleted, or is queued again as the server stops
		q.fail(ctx, entry.ID, err)
	}
}

func (q *Queue) tellOf(ctx context.Context, id string) {
	if q.OnReady == nil {
		return
	}
	if err := q.OnReady(ctx, id); err != nil && ctx.Err() == nil {
		q.log.Error("a report's history was not checked", "report", id, "error", err)
	}
}

// finish stores a result. On a full disk it waits for room, so that the analysis is not wasted.
func (q *Queue) finish(ctx context.Context, id string, result catalog.Result) error {
	return q.retryWrite(ctx, func() error {
		err := q.store.Finish(ctx, id, result)
		if limit.IsDiskFull(err) {
			return err
		}
		return backoff.Permanent(err)
	})
}

func (q *Queue) fail(ctx context.Context, id string, cause error) {
	reason, isOurs := Explain(cause)
	if isOurs {
		q.log.Error("analysis failed", "report", id, "error", cause)
	} else {
		q.log.Info("bundle refused", "report", id, "reason", reason)
	}
	_ = q.retryWrite(ctx, func() error { return q.store.Fail(ctx, id, reason) }) // it fails only when ctx ends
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
		return catalog.Result{}, fault.New(fault.Unusable,
			"the server died %d times while reading it, perhaps for lack of memory. Upload it again to retry.", maxAttempts)
	}
	counted := false
	return q.readLabelled(ctx, entry, keepLabels, func(status isolate.Status) {
		q.mutex.Lock()
		j.progress = max(j.progress, status.Progress)
		q.mutex.Unlock()
		if status.Memory > heavyMemory && !counted {
			counted = q.store.CountAttempt(ctx, entry.ID) == nil
		}
	})
}

// read does a job on an entry's archive.
func (q *Queue) read(ctx context.Context, entry catalog.Entry, job isolate.Job, watch func(isolate.Status)) (catalog.Result, error) {
	if entry.ArchiveExpired {
		return catalog.Result{}, catalog.ErrExpired
	}
	scratch, err := q.blobs.Scratch()
	if err != nil {
		return catalog.Result{}, err
	}
	defer os.RemoveAll(scratch)
	job.Path, err = q.blobs.Fetch(ctx, entry.Hash, scratch)
	if err != nil {
		return catalog.Result{}, err
	}
	job.Name = entry.FileName
	job.Options.TempDir = scratch
	return q.Reader.Run(ctx, job, watch)
}
