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
	return k.withRun(ctx, name, func(_ context.Context, run *openRun) error {
		if !run.isStored() {
			return ErrNotFound
		}
		return use(run)
	})
}

// Read returns a run's figures, and with detailed its curves and events too.
func (k *Keeper) Read(ctx context.Context, name string, detailed bool) (result Run, err error) {
	err = k.withStored(ctx, name, func(run *openRun) error {
		summary, detail, err := run.figures(detailed)
		if err != nil {
			return err
		}
		summary.SetQuiet(k.Now().Sub(run.entry.Contact))
		result = Run{Entry: run.entry, Summary: summary, Detail: detail, Expired: run.hasExpired()}
		result.Entry.Headline = headlineOf(summary)
		return nil
	})
	return result, err
}

// Trace is goodput.Run.Trace, for a stored run.
func (k *Keeper) Trace(ctx context.Context, name string, first, last int64, rank int) (trace *goodput.Trace, err error) {
	err = k.withStored(ctx, name, func(run *openRun) (err error) {
		if run.hasExpired() {
			return ErrExpired
		}
		trace, err = run.accounts.Trace(first, last, rank)
		return err
	})
	return trace, err
}

// List returns a page of entries with their headlines, newest first, and whether more follow.
func (k *Keeper) List(ctx context.Context, query Query) (entries []Entry, more bool, err error) {
	if len(query.Tags) > 0 || query.Status != "" {
		if _, err := k.catchUpBriefly(ctx); err != nil {
			return nil, false, err
		}
		query.SilentBy = k.Now().Add(-goodput.SilentAfter)
	}
	limit := query.Limit
	query.Limit++ // the extra entry shows whether more follow
	stored, err := k.store.Runs(ctx, query)
	if err != nil {
		return nil, false, err
	}
	for _, entry := range stored[:min(len(stored), limit)] {
		if entry.Headline == nil {
			result, err := k.Read(ctx, entry.Name, false)
			if errors.Is(err, ErrNotFound) { // just deleted
				continue
			}
			if err != nil {
				return nil, false, err
			}
			entry = result.Entry
		}
		entry.Headline.Status = entry.Headline.Status.After(k.Now().Sub(entry.Contact))
		entries = append(entries, entry)
	}
	return entries, len(stored) > limit, nil
}

// figures come from the accounts, or from the archived summary if the records have expired.
func (run *openRun) figures(detailed bool) (*goodput.Summary, *goodput.Detail, error) {
	if run.hasExpired() {
		archived, err := unpackArchived(run.archived)
		return archived.Summary, archived.Detail, err
	}
	summary, err := run.accounts.Summary()
	if err != nil || !detailed {
		return summary, nil, err
	}
	detail, err := run.accounts.Detail()
	return summary, detail, err
}
