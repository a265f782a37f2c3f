package runs

import (
	"context"
	"errors"

	"stallwatch/internal/training/goodput"
)

// Run is a run as it stands.
type Run struct {
	Entry   Entry
	Summary *goodput.Summary
	Detail  *goodput.Detail // nil unless it was asked for
	// Expired says that retention has removed its records.
	Expired bool
}

func (k *Keeper) withStored(ctx context.Context, name string, use func(*openRun) error) error {
	return k.with(ctx, name, func(_ context.Context, o *openRun) error {
		if o.entry.ID == 0 {
			return ErrNotFound
		}
		return use(o)
	})
}

// Read returns a run's figures, and with detailed its curves and events too.
func (k *Keeper) Read(ctx context.Context, name string, detailed bool) (run Run, err error) {
	err = k.withStored(ctx, name, func(o *openRun) (err error) {
		if run.Summary, run.Detail, err = o.figures(detailed); err != nil {
			return err
		}
		run.Summary.Status = run.Summary.Status.After(k.Now().Sub(o.entry.Contact))
		run.Entry, run.Expired = o.entry, o.remains != nil
		run.Entry.Headline = headlineOf(run.Summary)
		return nil
	})
	return run, err
}

// Trace is goodput.Run.Trace, for a stored run.
func (k *Keeper) Trace(ctx context.Context, name string, first, last int64, rank int) (trace *goodput.Trace, err error) {
	err = k.withStored(ctx, name, func(o *openRun) (err error) {
		if o.remains != nil {
			return ErrExpired
		}
		trace, err = o.accounts.Trace(first, last, rank)
		return err
	})
	return trace, err
}

// List returns a page of entries with their headlines, newest first, and whether more follow.
func (k *Keeper) List(ctx context.Context, query Query) (entries []Entry, more bool, err error) {
	limit := query.Limit
	query.Limit++
	stored, err := k.store.Runs(ctx, query)
	if err != nil {
		return nil, false, err
	}
	for _, entry := range stored[:min(len(stored), limit)] {
		if entry.Headline == nil {
			run, err := k.Read(ctx, entry.Name, false)
			if errors.Is(err, ErrNotFound) { // just deleted
				continue
			} else if err != nil {
				return nil, false, err
			}
			entry = run.Entry
		}
		entry.Headline.Status = entry.Headline.Status.After(k.Now().Sub(entry.Contact))
		entries = append(entries, entry)
	}
	return entries, len(stored) > limit, nil
}
