package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

func ignoreStatus(isolate.Status) {}

// Rebuild analyses a report's archive again, with its labels. If that fails, the report stays as it was.
func (q *Queue) Rebuild(ctx context.Context, entry catalog.Entry) error {
	return untilCurrent(func() error {
		result, err := q.readLabelled(ctx, entry, keepLabels, ignoreStatus)
		if err != nil {
			return err
		}
		return q.store.Finish(ctx, entry.ID, result)
	})
}

// Relabel is Rebuild with a change to the labels. They are stored together with the report that they give, or not at all.
func (q *Queue) Relabel(ctx context.Context, entry catalog.Entry, change func(*catalog.Labelling)) error {
	return q.relabelIf(ctx, entry, change, func(catalog.Result) bool { return true })
}

// TryBaseline is Relabel with another baseline, which is kept only if it makes a deployment of a folder such as run1.
func (q *Queue) TryBaseline(ctx context.Context, entry catalog.Entry, baseline string) error {
	madeDeployment := func(result catalog.Result) bool {
		return result.Settings.StatedBaseline == baseline && result.Settings.Baseline != ""
	}
	return q.relabelIf(ctx, entry, func(l *catalog.Labelling) { l.Baseline = baseline }, madeDeployment)
}

func (q *Queue) relabelIf(ctx context.Context, entry catalog.Entry, change func(*catalog.Labelling), isWanted func(catalog.Result) bool) error {
	q.requestMutex.Lock()
	defer q.requestMutex.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	// Once it has begun it goes on without its caller, since a large bundle may outlast a proxy's patience.
	ctx = context.WithoutCancel(ctx)
	return untilCurrent(func() error {
		result, err := q.readLabelled(ctx, entry, change, ignoreStatus)
		if err != nil || !isWanted(result) {
			return err
		}
		return q.store.Finish(ctx, entry.ID, result)
	})
}

// untilCurrent repeats a reading for as long as others change the labels under it.
func untilCurrent(readAndStore func() error) error {
	for {
		if err := readAndStore(); !errors.Is(err, catalog.ErrRelabelled) {
			return err
		}
	}
}

func keepLabels(*catalog.Labelling) {}

// readLabelled analyses an archive with its stored labelling, after a change to that.
func (q *Queue) readLabelled(ctx context.Context, entry catalog.Entry, change func(*catalog.Labelling), watch func(isolate.Status)) (catalog.Result, error) {
	labelling, err := q.store.Labelling(ctx, entry.ID)
	if err != nil {
		return catalog.Result{}, err
	}
	change(&labelling)
	job := isolate.Job{Options: q.Reading}
	job.Options.Baseline = labelling.Baseline
	job.Options.Labels = labelling.Labels
	result, err := q.read(ctx, entry, job, watch)
	result.Labelling = labelling
	return result, err
}

// rebuildOutdated brings an earlier release's reports up to date, newest first. What fails is tried again at the next start.
func (q *Queue) rebuildOutdated(ctx context.Context) {
	entries, err := q.store.Outdated(ctx)
	if err != nil && ctx.Err() == nil {
		q.log.Error("outdated reports cannot be listed", "error", err)
	}
	for i, entry := range entries {
		err := q.Rebuild(ctx, entry)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			q.log.Warn("a report was not rebuilt, and keeps its figures", "report", entry.ID, "error", err)
		default:
			q.log.Info("rebuilt", "report", entry.ID, "left", len(entries)-i-1)
		}
	}
}

// Trace reads one trace from a report's archive, and returns it gzipped in a file that has no name.
// That can take as long as the analysis did and holds every event in memory, so calls take turns.
func (q *Queue) Trace(ctx context.Context, entry catalog.Entry, trace string) (*os.File, error) {
	q.requestMutex.Lock()
	defer q.requestMutex.Unlock()
	scratch, err := q.blobs.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	job := isolate.Job{Options: q.Reading, Trace: trace, Out: filepath.Join(scratch, "trace")}
	if _, err := q.read(ctx, entry, job, ignoreStatus); err != nil {
		return nil, err
	}
	return os.Open(job.Out)
}
