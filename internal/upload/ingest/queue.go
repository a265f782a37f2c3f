// Package ingest takes uploads and analyses them from a durable queue. The
// database is the queue, so a killed server goes on where it stopped.
package ingest

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"stallwatch/internal/bundle"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

// Store is what the queue needs of the database.
type Store interface {
	// Enqueue adds an entry, or returns the one with the same hash, with the new tags, and queued again if it had failed.
	Enqueue(ctx context.Context, entry catalog.Entry) (catalog.Entry, error)
	// Claim marks the oldest queued entry as processing, or gives catalog.ErrNotFound.
	Claim(ctx context.Context) (catalog.Entry, error)
	CountAttempt(ctx context.Context, id string) error
	// Requeue puts all processing entries back. An orderly stop clears their attempts.
	Requeue(ctx context.Context, orderly bool) error
	Labelling(ctx context.Context, id string) (catalog.Labelling, error)
	// Finish stores all of a result or none. It gives catalog.ErrRelabelled if the result's labelling is out of date.
	Finish(ctx context.Context, id string, result catalog.Result) error
	Fail(ctx context.Context, id, reason string) error
	Entry(ctx context.Context, id string) (catalog.Entry, error)
	Delete(ctx context.Context, id string) error

	// Archived returns the entry that has an archive, and ArchivedBefore an analysed one whose archive is that old. Both may give catalog.ErrNotFound.
	Archived(ctx context.Context, hash string) (catalog.Entry, error)
	ArchivedBefore(ctx context.Context, moment time.Time) (catalog.Entry, error)
	ExpireArchive(ctx context.Context, id string) error
	// Outdated lists the entries that have their archives, and facts of an older version, newest first.
	Outdated(ctx context.Context) ([]catalog.Entry, error)
}

// Queue stores uploads, analyses them in turn, and looks after their archives.
type Queue struct {
	// Reading and Reader say how bundles are read, and KeepFor when archives expire, if ever. Set them before Run.
	Reading bundle.Options
	Reader  isolate.Reader
	KeepFor time.Duration
	// OnReady, if set, is told of each report that has become ready.
	OnReady func(ctx context.Context, id string) error

	store Store
	blobs *blob.Store
	log   *slog.Logger
	// A value on one of these wakes a worker, or the goroutine of tidyArchives.
	wakeWorker, wakeArchives chan struct{}

	// archivesMutex keeps a deletion from removing an archive that was just sent again.
	archivesMutex sync.Mutex
	// requestMutex lets one request at a time read an archive, for a trace or for new labels.
	requestMutex sync.Mutex

	mutex    sync.Mutex
	running  map[string]*job
	finished chan struct{} // closed and replaced whenever an entry stops being pending
}

// New returns a queue that accepts uploads at once, and analyses them during Run.
func New(store Store, blobs *blob.Store, log *slog.Logger) *Queue {
	return &Queue{
		Reading:      bundle.Options{Attachments: true},
		store:        store,
		blobs:        blobs,
		log:          log,
		wakeWorker:   make(chan struct{}, 1),
		wakeArchives: make(chan struct{}, 1),
		running:      map[string]*job{},
		finished:     make(chan struct{}),
	}
}

// Wait returns an entry once it is no longer pending.
func (q *Queue) Wait(ctx context.Context, id string) (catalog.Entry, error) {
	for {
		q.mutex.Lock()
		finished := q.finished
		q.mutex.Unlock()
		entry, err := q.store.Entry(ctx, id)
		if err != nil || !entry.Status.Pending() {
			return entry, err
		}
		select {
		case <-finished:
		case <-ctx.Done():
			return entry, ctx.Err()
		}
	}
}

// Progress is the share of a bundle that has been read, or 0 if no worker has it.
func (q *Queue) Progress(id string) float64 {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if j := q.running[id]; j != nil {
		return j.progress
	}
	return 0
}

func wakeUp(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// release ends an entry's job, if it has one, and wakes those who wait.
func (q *Queue) release(id string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if j := q.running[id]; j != nil {
		j.cancel()
		delete(q.running, id)
	}
	wakeUp(q.wakeArchives)
	close(q.finished)
	q.finished = make(chan struct{})
}
