// Package ingest takes uploads and analyses them from a durable queue. The
// database is the queue, so a killed server goes on where it stopped.
package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"time"

	"stallwatch/internal/bundle"
	"stallwatch/internal/fault"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/isolate"
)

// ErrEmpty refuses an upload of no bytes.
var ErrEmpty = fault.New(fault.Unusable, "the upload is empty")

// Store is what the queue needs of the database.
type Store interface {
	// Enqueue adds an entry, or returns the one with the same hash, queued again if it had failed.
	Enqueue(ctx context.Context, entry catalog.Entry) (catalog.Entry, error)
	// Claim marks the oldest queued entry as processing, or gives catalog.ErrNotFound.
	Claim(ctx context.Context) (catalog.Entry, error)
	CountAttempt(ctx context.Context, id string) error
	// Requeue puts all processing entries back. An orderly stop clears their attempts.
	Requeue(ctx context.Context, orderly bool) error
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

// Queue is the way of an upload from its bytes to its facts.
type Queue struct {
	// Reading and Reader say how bundles are read, and KeepFor when archives expire, if ever. Set them before Run.
	Reading bundle.Options
	Reader  isolate.Reader
	KeepFor time.Duration

	store Store
	blobs *blob.Store
	log   *slog.Logger
	// wake rouses a worker, and chores the keeper of archives.
	wake, chores chan struct{}

	// archives keeps a deletion from removing an archive that was just sent again.
	archives  sync.Mutex
	reopening sync.Mutex

	mutex    sync.Mutex
	running  map[string]*job
	finished chan struct{} // closed and replaced whenever an entry stops being pending
}

// New returns a queue that accepts uploads at once, and analyses them during Run.
func New(store Store, blobs *blob.Store, log *slog.Logger) *Queue {
	return &Queue{
		Reading: bundle.Options{Attachments: true},
		store:   store, blobs: blobs, log: log, wake: make(chan struct{}, 1), chores: make(chan struct{}, 1),
		running: map[string]*job{}, finished: make(chan struct{}),
	}
}

// Upload is a bundle on its way in. All but Body may be empty.
type Upload struct {
	Name, FileName string
	Tags           []string
	By             string
	Body           io.Reader
}

// Submit returns once the upload is safe on disk and in the queue. Bytes that
// were sent before give their entry, and isNew is false.
func (q *Queue) Submit(ctx context.Context, upload Upload) (entry catalog.Entry, isNew bool, err error) {
	staged, err := q.blobs.Stage(upload.Body)
	if err != nil {
		return entry, false, err
	}
	defer staged.Discard()
	if staged.Size == 0 {
		return entry, false, ErrEmpty
	}
	fileName := catalog.TidyName(upload.FileName[strings.LastIndexAny(upload.FileName, `/\`)+1:])
	name := catalog.TidyName(upload.Name)
	about, err := catalog.About{Name: cmp.Or(name, catalog.TidyName(archiveEnding.ReplaceAllString(fileName, "")), "Untitled bundle"), Tags: upload.Tags}.Tidy()
	if err != nil {
		return entry, false, err
	}
	fresh := catalog.Entry{
		ID: strings.ToLower(rand.Text()[:20]), Hash: staged.Hash, Size: staged.Size, Created: time.Now(), UploadedBy: upload.By,
		About: about, Named: name != "", FileName: cmp.Or(fileName, "results.jsonl"),
	}

	q.archives.Lock()
	defer q.archives.Unlock()
	defer nudge(q.chores) // which settles the doubt
	if err := q.blobs.Doubt(staged.Hash); err != nil {
		return entry, false, err
	}
	if err := q.blobs.Commit(staged); err != nil {
		return entry, false, err
	}
	// The archive is in the store now, so it gets its entry even if the sender has gone.
	entry, err = q.store.Enqueue(context.WithoutCancel(ctx), fresh)
	nudge(q.wake)
	return entry, entry.ID == fresh.ID, err
}

var archiveEnding = regexp.MustCompile(`(?i)(\.tar)?(\.(gz|tgz|zst|xz|bz2|zip))?$`)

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

func nudge(sleeper chan struct{}) {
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
	nudge(q.chores)
	close(q.finished)
	q.finished = make(chan struct{})
}
