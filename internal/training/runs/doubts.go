package runs

import (
	"errors"
	"maps"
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

func (k *Keeper) rememberDeletion(name string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	now := k.Now()
	maps.DeleteFunc(k.deleted, func(_ string, at time.Time) bool { return now.Sub(at) > deletionsKeptFor })
	k.deleted[name] = now
}

// noteOfDeletion tells a new run's accounts if it was just deleted while live. It returns that record, to be stored first.
func (k *Keeper) noteOfDeletion(name string, accounts *goodput.Run) []byte {
	k.mutex.Lock()
	at, wasDeleted := k.deleted[name]
	delete(k.deleted, name)
	k.mutex.Unlock()
	if !wasDeleted || k.Now().Sub(at) > deletionsKeptFor {
		return nil
	}
	note := span.Record{Source: "server", Kind: span.Metric, Name: goodput.DeletedRecord, Start: at.UnixNano()}
	_, _ = accounts.Add(&note) // it touches no window
	return note.Append(nil)
}
