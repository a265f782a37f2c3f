package runs

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/training/goodput"
)

// ErrExpired answers what needs the records of a run that no longer has them.
var ErrExpired = fault.New(fault.Gone, "this run's records were removed after the server's retention period (--keep-spans). "+
	"Its figures stay, but it gives no trace and takes no more records: use another name, or delete the run")

// archivedSummary is what is kept of a run whose records have expired.
// It is JSON, not a snapshot, since it cannot be counted again for a later goodput.Version.
type archivedSummary struct {
	Summary *goodput.Summary `json:"summary"`
	Detail  *goodput.Detail  `json:"detail"`
}

// Expire removes the records of the runs that have had no contact since a moment, and keeps their figures.
func (k *Keeper) Expire(ctx context.Context, before time.Time) error {
	names, err := k.store.QuietRuns(ctx, before)
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		err = errors.Join(err, k.expireIfQuiet(ctx, name, before))
	}
	return err
}

// expireIfQuiet looks again under the run's lock, since the run may have been posted to or deleted since it was listed.
func (k *Keeper) expireIfQuiet(ctx context.Context, name string, before time.Time) error {
	return k.withRun(ctx, name, func(ctx context.Context, run *openRun) error {
		if !run.isStored() || run.hasExpired() || !run.entry.Contact.Before(before) {
			return nil
		}
		defer k.release(name, run)
		if err := run.expire(ctx); err != nil {
			return err
		}
		k.log.Info("records expired", "run", name)
		return nil
	})
}

// KeepFor expires runs now and then, until ctx ends. A period of 0 keeps them.
func (k *Keeper) KeepFor(ctx context.Context, period time.Duration) {
	for period > 0 && ctx.Err() == nil {
		if err := k.Expire(ctx, k.Now().Add(-period)); err != nil && ctx.Err() == nil {
			k.log.Error("old records were not removed", "error", err)
		}
		select {
		case <-time.After(min(period, time.Minute)):
		case <-ctx.Done():
		}
	}
}

func (run *openRun) expire(ctx context.Context) error {
	summary, detail, err := run.figures(true)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(archivedSummary{Summary: summary, Detail: detail})
	if err != nil {
		return err
	}
	return run.store.ExpireRun(ctx, run.entry.ID, headlineOf(summary), encoder.EncodeAll(plain, nil))
}

func unpackArchived(packed []byte) (archived archivedSummary, err error) {
	plain, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return archived, err
	}
	if err := json.Unmarshal(plain, &archived); err != nil {
		return archived, err
	}
	archived.Summary.FillNewerFields()
	return archived, nil
}
