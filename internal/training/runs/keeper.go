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

// lock returns a run's openRun, locked. It is not yet loaded if no one was using the run.
func (k *Keeper) lock(name string) *openRun {
	for {
		k.mutex.Lock()
		run := k.open[name]
		if run == nil {
			run = &openRun{store: k.store}
			k.open[name] = run
		}
		k.mutex.Unlock()

		run.Lock()
		if !run.closed {
			return run
		}
		run.Unlock() // it was released while we waited for it
	}
}

// release drops a locked run from memory.
func (k *Keeper) release(name string, run *openRun) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if !run.closed {
		delete(k.open, name)
	}
	run.closed = true
}

// withRun calls use with a run that is locked and loaded. If use fails or panics, the accounts
// may hold records that the database does not, so they are dropped and loaded afresh next time.
func (k *Keeper) withRun(ctx context.Context, name string, use func(context.Context, *openRun) error) error {
	run := k.lock(name)
	isIntact := false
	defer func() {
		if !isIntact || !run.isStored() {
			k.release(name, run)
		}
		run.Unlock()
	}()
	ctx = context.WithoutCancel(ctx) // a client that leaves halfway must not cost a reload
	run.usedAt = k.Now()
	if run.accounts == nil {
		if err := run.load(ctx, name); err != nil {
			return err
		}
	}
	err := use(ctx, run)
	isIntact = err == nil || errors.Is(err, goodput.ErrNoSteps) || errors.Is(err, goodput.ErrTooLarge) || errors.Is(err, ErrExpired)
	return err
}

// Delete removes a run. An agent that still posts to it starts it again, with a finding that says so.
func (k *Keeper) Delete(ctx context.Context, name string) error {
	var rememberFor time.Duration
	if before, err := k.Read(ctx, name, false); err == nil && before.Summary.Status.IsLive() {
		rememberFor = deletionsKeptFor
	}
	run := k.lock(name)
	defer run.Unlock()
	defer k.release(name, run)
	return k.store.DeleteRun(ctx, name, k.Now(), rememberFor)
}

// Run tidies until ctx ends, and then once more.
func (k *Keeper) Run(ctx context.Context) {
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			k.Tidy(ctx)
		case <-ctx.Done():
			k.Tidy(ctx)
			return
		}
	}
}

// Tidy saves the accounts that have changed, and frees those that no one has used for a while.
// Until ctx ends it rests between runs, so that posts do not queue behind hundreds of saves.
func (k *Keeper) Tidy(ctx context.Context) {
	k.mutex.Lock()
	open := maps.Clone(k.open)
	k.mutex.Unlock()
	for name, run := range open {
		run.Lock()
		began := time.Now()
		if !run.closed && run.unsaved > 0 {
			k.save(context.WithoutCancel(ctx), name, run)
		}
		if !run.closed && k.Now().Sub(run.usedAt) >= idleAfter {
			k.release(name, run)
		}
		run.Unlock()
		select {
		case <-time.After(3 * time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// save loses nothing if it fails, since the batches are stored.
func (k *Keeper) save(ctx context.Context, name string, run *openRun) {
	if err := run.save(ctx); err != nil {
		k.log.Error("a run's accounts were not saved", "run", name, "error", err)
		k.release(name, run)
	}
}
