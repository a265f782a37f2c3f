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

// remains are what is left of an expired run. They are JSON, since they cannot be rebuilt for a later goodput.Version.
type remains struct {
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
		err = errors.Join(err, k.with(ctx, name, func(ctx context.Context, o *openRun) error {
			if o.entry.ID == 0 || o.remains != nil || !o.entry.Contact.Before(before) {
				return nil
			}
			defer k.release(name, o)
			err := o.expire(ctx)
			if err == nil {
				k.log.Info("records expired", "run", name)
			}
			return err
		}))
	}
	return err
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

func (o *openRun) expire(ctx context.Context) (err error) {
	var left remains
	if left.Summary, err = o.accounts.Summary(); err != nil {
		return err
	}
	if left.Detail, err = o.accounts.Detail(); err != nil {
		return err
	}
	plain, err := json.Marshal(left)
	if err != nil {
		return err
	}
	return o.store.ExpireRun(ctx, o.entry.ID, headlineOf(left.Summary), encoder.EncodeAll(plain, nil))
}

// figures come from the accounts, or from what remains of them.
func (o *openRun) figures(detailed bool) (_ *goodput.Summary, _ *goodput.Detail, err error) {
	var f remains
	if o.remains == nil {
		if f.Summary, err = o.accounts.Summary(); err == nil && detailed {
			f.Detail, err = o.accounts.Detail()
		}
		return f.Summary, f.Detail, err
	}
	plain, err := decoder.DecodeAll(o.remains, nil)
	if err == nil {
		err = json.Unmarshal(plain, &f)
	}
	return f.Summary, f.Detail, err
}
