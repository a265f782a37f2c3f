package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"stallwatch/internal/limit"
	"stallwatch/internal/upload/catalog"
)

const keepEvery = time.Minute

// Delete removes a report and its archive, and stops its analysis. A bucket's copy goes soon after.
func (q *Queue) Delete(ctx context.Context, id string) error {
	q.archives.Lock()
	defer q.archives.Unlock()
	entry, err := q.store.Entry(ctx, id)
	if err != nil {
		return err
	}
	forget := func() error { return q.store.Delete(ctx, id) }
	if err = q.drop(entry.Hash, forget); limit.IsDiskFull(err) {
		// Deleting is the way out of a full disk, but takes a little room itself.
		err = errors.Join(q.blobs.RemoveLocal(entry.Hash), q.drop(entry.Hash, forget))
	}
	if err == nil {
		q.release(id)
	}
	return err
}

// drop removes an archive once forget has removed the record of it. The caller holds q.archives.
func (q *Queue) drop(hash string, forget func() error) error {
	defer nudge(q.chores)
	if err := q.blobs.Doubt(hash); err != nil {
		return err
	}
	if err := forget(); err != nil {
		return err
	}
	if err := q.blobs.RemoveLocal(hash); err != nil || q.blobs.Bucket != nil {
		return err
	}
	return q.blobs.Settle(hash)
}

// keepArchives expires, clears and moves archives until ctx ends.
// No other goroutine changes the bucket, so a put and a removal of one archive never race.
func (q *Queue) keepArchives(ctx context.Context) {
	every := min(keepEvery, cmp.Or(q.KeepFor, keepEvery))
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	tidy := func() error { return errors.Join(q.expire(ctx), q.settleDoubts(ctx), q.ship(ctx)) }
	for ctx.Err() == nil {
		_ = q.retry(ctx, "the archives cannot be tidied or moved, which will be tried again", every, tidy) // it fails only when ctx ends
		select {
		case <-ticker.C:
		case <-q.chores:
		case <-ctx.Done():
		}
	}
}

func (q *Queue) expire(ctx context.Context) error {
	for q.KeepFor > 0 {
		if err := q.expireOne(ctx); errors.Is(err, catalog.ErrNotFound) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) expireOne(ctx context.Context) error {
	q.archives.Lock()
	defer q.archives.Unlock()
	entry, err := q.store.ArchivedBefore(ctx, time.Now().Add(-q.KeepFor))
	if err != nil {
		return err
	}
	if err := q.drop(entry.Hash, func() error { return q.store.ExpireArchive(ctx, entry.ID) }); err != nil {
		return err
	}
	q.log.Info("archive expired", "report", entry.ID, "bytes", entry.Size)
	return nil
}

// settleDoubts removes the archives that a kill or a deletion has left without a report.
func (q *Queue) settleDoubts(ctx context.Context) error {
	hashes, err := q.blobs.Doubts()
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		if err := q.settle(ctx, hash); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) settle(ctx context.Context, hash string) error {
	q.archives.Lock()
	defer q.archives.Unlock()
	_, err := q.store.Archived(ctx, hash)
	if errors.Is(err, catalog.ErrNotFound) {
		if err = q.blobs.RemoveLocal(hash); err == nil && q.blobs.Bucket != nil {
			q.archives.Unlock() // uploads do not wait for the bucket; the same bytes sent now are shipped after this
			err = q.blobs.Bucket.Remove(ctx, hash)
			q.archives.Lock()
		}
	}
	if err != nil {
		return err
	}
	return q.blobs.Settle(hash)
}

// ship moves the archives that have been analysed to the bucket.
func (q *Queue) ship(ctx context.Context) error {
	if q.blobs.Bucket == nil {
		return nil
	}
	hashes, err := q.blobs.Local()
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		entry, err := q.store.Archived(ctx, hash)
		if err == nil && !entry.Status.Pending() {
			err = q.blobs.Ship(ctx, hash)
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
