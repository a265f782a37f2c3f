package runs

import (
	"context"
	"errors"
	"time"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

const (
	// furthestAhead allows for a host whose clock is set to its local time.
	furthestAhead = 24 * time.Hour
	// A live job posts every few seconds. This allows for an outage as well.
	deletionsKeptFor = time.Hour
)

var errMisdated = errors.New("its time is more than a day ahead of the server's; check both clocks")

func checkTime(record *span.Record, now time.Time) error {
	if record.End > now.Add(furthestAhead).UnixNano() {
		return errMisdated
	}
	return nil
}

// noteOfDeletion tells a new run's accounts if it was just deleted while live. It returns that record, to be stored first.
func (k *Keeper) noteOfDeletion(ctx context.Context, name string, run *openRun) ([]byte, error) {
	if run.isStored() {
		return nil, nil
	}
	now := k.Now()
	wasDeleted, err := k.store.WasDeleted(ctx, name, now)
	if err != nil || !wasDeleted {
		return nil, err
	}
	note := span.Record{Source: "server", Kind: span.Metric, Name: goodput.DeletedRecord, Start: now.UnixNano()}
	_, _ = run.accounts.Add(&note) // it touches no window
	return note.Append(nil), nil
}
