package ingest

import (
	"context"
	"os"
	"path/filepath"

	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

func ignoreStatus(isolate.Status) {}

// Rebuild analyses a report's archive again. If that fails, the report stays as it was.
func (q *Queue) Rebuild(ctx context.Context, entry catalog.Entry) error {
	result, err := q.read(ctx, entry, isolate.Job{}, ignoreStatus)
	if err != nil {
		return err
	}
	return q.store.Finish(ctx, entry.ID, result)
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
	q.traceMutex.Lock()
	defer q.traceMutex.Unlock()
	scratch, err := q.blobs.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	job := isolate.Job{Trace: trace, Out: filepath.Join(scratch, "trace")}
	if _, err := q.read(ctx, entry, job, ignoreStatus); err != nil {
		return nil, err
	}
	return os.Open(job.Out)
}
