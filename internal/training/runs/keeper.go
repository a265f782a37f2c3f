// Package runs keeps the records of training runs, and their accounts up to date.
//
// A post is on disk, as one compressed batch, before it is acknowledged. The accounts of
// runs in use live in memory and are saved now and then; after a crash they catch up from the batches.
package runs

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"stallwatch/internal/training/goodput"
)

const (
	tidyEvery = 30 * time.Second
	idleAfter = 2 * time.Minute
)

// Keeper takes posts and answers reads. It is safe for concurrent use.
type Keeper struct {
	store Store
	log   *slog.Logger
	// Now is the clock by which a run falls silent.
	Now    func() time.Time
	Limits Limits

	mutex sync.Mutex
	open  map[string]*openRun
}

// New returns a Keeper. Call Run to have it save and release runs.
func New(store Store, log *slog.Logger) *Keeper {
	return &Keeper{store: store, log: log, Now: time.Now, open: map[string]*openRun{}}
}

// lock returns a run's place in memory, which may be empty.
func (k *Keeper) lock(name string) *openRun {
	for {
		k.mutex.Lock()
		o := k.open[name]
		if o == nil {
			o = &openRun{store: k.store}
			k.open[name] = o
		}
		k.mutex.Unlock()
		if o.Lock(); !o.closed {
			return o
		}
		o.Unlock()
	}
}

// release drops a locked run from memory.
func (k *Keeper) release(name string, o *openRun) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if !o.closed {
		delete(k.open, name)
	}
	o.closed = true
}

// with lends a loaded run. If use fails or panics, memory may be ahead of the disk, so the run is loaded afresh next time.
func (k *Keeper) with(ctx context.Context, name string, use func(context.Context, *openRun) error) error {
	o, sound := k.lock(name), false
	defer func() {
		if !sound || o.entry.ID == 0 {
			k.release(name, o)
		}
		o.Unlock()
	}()
	ctx, o.usedAt = context.WithoutCancel(ctx), k.Now()
	if o.accounts == nil {
		if err := o.load(ctx, name); err != nil {
			return err
		}
	}
	err := use(ctx, o)
	sound = err == nil || errors.Is(err, goodput.ErrNoSteps) || errors.Is(err, goodput.ErrTooLarge) || errors.Is(err, ErrExpired)
	return err
}

// Delete removes a run. An agent that still posts to it starts it again.
func (k *Keeper) Delete(ctx context.Context, name string) error {
	o := k.lock(name)
	defer o.Unlock()
	defer k.release(name, o)
	return k.store.DeleteRun(ctx, name)
}

// Run tidies until ctx ends, and then once more.
func (k *Keeper) Run(ctx context.Context) {
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		k.Tidy(context.WithoutCancel(ctx))
	}
}

// Tidy saves the accounts that have changed, and frees those that no one has used for a while.
func (k *Keeper) Tidy(ctx context.Context) {
	k.mutex.Lock()
	open := maps.Clone(k.open)
	k.mutex.Unlock()
	for name, o := range open {
		o.Lock()
		if !o.closed && o.unsaved > 0 {
			k.save(ctx, name, o)
		}
		if !o.closed && k.Now().Sub(o.usedAt) >= idleAfter {
			k.release(name, o)
		}
		o.Unlock()
	}
}

// save loses nothing if it fails, since the batches are stored.
func (k *Keeper) save(ctx context.Context, name string, o *openRun) {
	if err := o.save(ctx); err != nil {
		k.log.Error("a run's accounts were not saved", "run", name, "error", err)
		k.release(name, o)
	}
}
