package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"stallwatch/internal/limit"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
)

const tidyEvery = time.Minute

// Delete removes a report and its archive, and stops its analysis. A bucket's copy goes soon after.
func (q *Queue) Delete(ctx context.Context, id string) error {
	q.archivesMutex.Lock()
	defer q.archivesMutex.Unlock()
	entry, err := q.store.Entry(ctx, id)
	if err != nil {
		return err
	}
	deleteRow := func() error { return q.store.Delete(ctx, id) }
	err = q.removeArchive(entry, deleteRow)
	if limit.IsDiskFull(err) {
		// Deleting is the way out of a full disk, but takes a little room itself.
		defer q.blobs.Reserve()
		err = errors.Join(q.blobs.FreeReserve(), q.removeArchive(entry, deleteRow))
	}
	if err == nil {
		q.release(id)
	}
	return err
}

// removeArchive removes an archive once updateDatabase has removed the reference to it, and on an error
// has changed neither. The caller holds archivesMutex.
func (q *Queue) removeArchive(entry catalog.Entry, updateDatabase func() error) error {
	defer wakeUp(q.wakeArchives)
	if !entry.ArchiveExpired {
		if err := q.blobs.NoteIfRemote(entry.Hash); err != nil {
			return err
		}
	}
	if err := q.blobs.MarkUnsettled(entry.Hash); err != nil {
		return err
	}
	if err := updateDatabase(); err != nil {
		return err
	}
	// Whatever stays marked is left to removeOrphans: a bucket's copy, or a file that could not be removed.
	if q.blobs.RemoveLocal(entry.Hash) == nil && !q.blobs.HasUsedBucket() {
		_ = q.blobs.MarkSettled(entry.Hash)
	}
	return nil
}

// tidyArchives expires, clears and moves archives until ctx ends.
// No other goroutine changes the bucket, so a put and a removal of one archive never race.
func (q *Queue) tidyArchives(ctx context.Context) {
	every := min(tidyEvery, cmp.Or(q.KeepFor, tidyEvery))
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	tidy := func() error {
		expireErr := q.expire(ctx)
		mayChange, ownErr := q.mayChangeBucket(ctx)
		err := errors.Join(expireErr, ownErr, q.removeOrphans(ctx, mayChange))
		if mayChange {
			err = errors.Join(err, q.moveToBucket(ctx))
		}
		return err
	}
	for ctx.Err() == nil {
		_ = q.retry(ctx, "the archives cannot be tidied or moved, which will be tried again", every, tidy) // it fails only when ctx ends
		select {
		case <-ticker.C:
		case <-q.wakeArchives:
		case <-ctx.Done():
		}
	}
}

// mayChangeBucket asks each time, since another server may have taken the prefix over.
func (q *Queue) mayChangeBucket(ctx context.Context) (bool, error) {
	if q.blobs.Bucket == nil {
		return false, nil
	}
	err := q.blobs.Own(ctx)
	if errors.Is(err, blob.ErrNotOwner) {
		q.warnOfOwner.Do(func() { q.log.Warn("archives stay in the data folder", "error", err) })
		return false, nil
	}
	return err == nil, err
}

func (q *Queue) expire(ctx context.Context) error {
	if q.KeepFor <= 0 {
		return nil
	}
	for {
		err := q.expireOne(ctx)
		if errors.Is(err, catalog.ErrNotFound) { // no other is old enough
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (q *Queue) expireOne(ctx context.Context) error {
	q.archivesMutex.Lock()
	defer q.archivesMutex.Unlock()
	entry, err := q.store.ArchivedBefore(ctx, time.Now().Add(-q.KeepFor))
	if err != nil {
		return err
	}
	if err := q.removeArchive(entry, func() error { return q.store.ExpireArchive(ctx, entry.ID) }); err != nil {
		return err
	}
	q.log.Info("archive expired", "report", entry.ID, "bytes", entry.Size)
	return nil
}

// removeOrphans removes the archives that a kill or a deletion has left without a report.
func (q *Queue) removeOrphans(ctx context.Context, mayChangeBucket bool) error {
	hashes, err := q.blobs.Unsettled()
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		if err := q.removeIfOrphan(ctx, hash, mayChangeBucket); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) removeIfOrphan(ctx context.Context, hash string, mayChangeBucket bool) error {
	q.archivesMutex.Lock()
	defer q.archivesMutex.Unlock()
	_, err := q.store.Archived(ctx, hash)
	if errors.Is(err, catalog.ErrNotFound) {
		err = q.blobs.RemoveLocal(hash)
		if err == nil && q.blobs.HasUsedBucket() {
			if !mayChangeBucket {
				return nil // the mark waits until the bucket is there again
			}
			// Uploads must not wait for the bucket. If the same bytes arrive meanwhile,
			// they stay in the folder until this goroutine moves them, which is after the removal.
			q.archivesMutex.Unlock()
			err = q.blobs.Bucket.Remove(ctx, hash)
			q.archivesMutex.Lock()
		}
	}
	if err != nil {
		return err
	}
	return q.blobs.MarkSettled(hash)
}

// moveToBucket moves the archives that have been analysed to the bucket.
func (q *Queue) moveToBucket(ctx context.Context) error {
	hashes, err := q.blobs.Local()
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		entry, err := q.store.Archived(ctx, hash)
		if err == nil && !entry.Status.Pending() {
			err = q.blobs.MoveToBucket(ctx, hash)
		}
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	return nil
}

// Room is the free bytes on the disk, where that is known.
func (q *Queue) Room() (free int64, isKnown bool) { return q.blobs.Free() }

// LocalArchives counts those in the data folder.
func (q *Queue) LocalArchives() (int, error) {
	hashes, err := q.blobs.Local()
	return len(hashes), err
}
