package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"regexp"
	"strings"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
)

// ErrEmpty refuses an upload of no bytes.
var ErrEmpty = fault.New(fault.Unusable, "the upload is empty")

// Upload is a bundle on its way in. All but Body may be empty.
type Upload struct {
	Name, FileName string
	Tags           []string
	By             string
	Measured       time.Time
	// Baseline makes a deployment of a folder such as run1, if it names one.
	Baseline string
	Body     io.Reader
}

// Submit returns once the upload is safe on disk and in the queue.
// For bytes that were sent before it returns the existing entry with the new tags added, and isNew is false.
func (q *Queue) Submit(ctx context.Context, upload Upload) (entry catalog.Entry, isNew bool, err error) {
	staged, err := q.blobs.Stage(upload.Body)
	if err != nil {
		return entry, false, err
	}
	defer staged.Discard()
	if staged.Size == 0 {
		return entry, false, ErrEmpty
	}
	fresh, err := upload.newEntry(staged)
	if err != nil {
		return entry, false, err
	}

	q.archivesMutex.Lock()
	defer q.archivesMutex.Unlock()
	defer wakeUp(q.wakeArchives) // to remove the mark, and the archive too if it gets no entry
	if err := q.blobs.MarkUnsettled(staged.Hash); err != nil {
		return entry, false, err
	}
	if err := q.blobs.Commit(staged); err != nil {
		return entry, false, err
	}
	// The archive is in the store now, so it gets its entry even if the sender has gone.
	entry, err = q.store.Enqueue(context.WithoutCancel(ctx), fresh)
	wakeUp(q.wakeWorker)
	return entry, entry.ID == fresh.ID, err
}

func (u Upload) newEntry(staged *blob.Staged) (catalog.Entry, error) {
	lastSeparator := strings.LastIndexAny(u.FileName, `/\`)
	fileName := catalog.TidyName(u.FileName[lastSeparator+1:])
	stem := catalog.TidyName(archiveEnding.ReplaceAllString(fileName, ""))
	chosenName := catalog.TidyName(u.Name)
	about, err := catalog.About{Name: cmp.Or(chosenName, stem, "Untitled bundle"), Tags: u.Tags}.Tidy()
	now := time.Now()
	return catalog.Entry{
		ID:           strings.ToLower(rand.Text()[:20]),
		About:        about,
		Named:        chosenName != "",
		FileName:     cmp.Or(fileName, "results.jsonl"),
		Hash:         staged.Hash,
		Size:         staged.Size,
		Created:      now,
		Measured:     cmp.Or(u.Measured, now),
		Dated:        !u.Measured.IsZero(),
		UploadedBy:   u.By,
		SentBaseline: u.Baseline,
	}, err
}

var archiveEnding = regexp.MustCompile(`(?i)(\.tar)?(\.(gz|tgz|zst|xz|bz2|zip))?$`)
