package runs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/span"
)

// saveAfter bounds the records that are read again after a crash, and the windows held in memory.
const saveAfter = 250_000

// Neither can fail with these options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	decoder, _ = zstd.NewReader(nil)
)

// openRun is a run in memory.
type openRun struct {
	sync.Mutex
	store  Store
	entry  Entry
	closed bool // the Keeper has released it
	usedAt time.Time

	archived []byte // a packed archivedSummary, once the records have expired; the accounts are then empty
	accounts *goodput.Run
	windows  map[int64][]byte // those that have changed since the last rollup
	unsaved  int              // the records since then
}

// isStored is false until the run's first post is in the database.
func (run *openRun) isStored() bool { return run.entry.ID != 0 }

func (run *openRun) hasExpired() bool { return run.archived != nil }

// load restores the last rollup, and adds the batches that came after it.
func (run *openRun) load(ctx context.Context, name string) error {
	run.accounts = goodput.NewOn(run)
	run.windows = map[int64][]byte{}
	entry, err := run.store.Run(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	run.entry = entry
	run.archived, err = run.store.ArchivedSummary(ctx, entry.ID)
	if err != nil || run.hasExpired() {
		return err
	}

	snapshot, lastCounted, err := run.store.Rollup(ctx, entry.ID)
	if err != nil {
		return err
	}
	run.entry.LastBatch = 0
	if snapshot != nil {
		// A damaged snapshot is no error: the run is then counted from its first batch.
		if accounts, err := run.restore(snapshot); err == nil {
			run.accounts = accounts
			run.entry.LastBatch = lastCounted
		}
	}
	for run.entry.LastBatch < entry.LastBatch {
		run.entry.LastBatch++
		if err := run.replay(ctx); err != nil {
			return fmt.Errorf("batch %d of run %q: %w", run.entry.LastBatch, name, err)
		}
	}
	return nil
}

func (run *openRun) restore(packed []byte) (*goodput.Run, error) {
	snapshot, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	return goodput.Restore(snapshot, run)
}

// replay adds the batch that entry.LastBatch names to the accounts.
func (run *openRun) replay(ctx context.Context) error {
	packed, err := run.store.Batch(ctx, run.entry.ID, run.entry.LastBatch)
	if err != nil {
		return err
	}
	lines, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return err
	}
	var parser span.Parser
	for _, line := range span.Lines(lines) {
		record, err := parser.Parse(line)
		if err != nil {
			return err
		}
		if checkTime(&record, run.entry.Contact) != nil { // release 0.1.0 took such records
			run.accounts.LeaveOut()
		} else if _, err := run.accounts.Add(&record); err != nil {
			return err
		}
		run.unsaved++
	}
	if run.unsaved >= saveAfter {
		return run.save(ctx)
	}
	return nil
}

func (run *openRun) save(ctx context.Context) error {
	summary, err := run.accounts.Summary()
	if err != nil {
		return err
	}
	snapshot, err := run.accounts.Snapshot()
	if err != nil {
		return err
	}
	rollup := Rollup{
		LastBatch: run.entry.LastBatch,
		Headline:  headlineOf(summary),
		Snapshot:  encoder.EncodeAll(snapshot, nil),
		Windows:   map[int64][]byte{},
	}
	for id, window := range run.windows {
		rollup.Windows[id] = encoder.EncodeAll(window, nil)
	}
	if err := run.store.SaveRollup(ctx, run.entry.ID, rollup); err != nil {
		return err
	}
	run.windows = map[int64][]byte{}
	run.unsaved = 0
	return nil
}

// Get and Put make an openRun the goodput.WindowStore of its accounts.
func (run *openRun) Get(id int64) ([]byte, error) {
	if window, ok := run.windows[id]; ok {
		return window, nil
	}
	packed, err := run.store.Window(context.Background(), run.entry.ID, id) // giving up halfway would spoil the accounts
	if err != nil {
		return nil, fmt.Errorf("window %d of run %q: %w", id, run.entry.Name, err)
	}
	return decoder.DecodeAll(packed, nil)
}

func (run *openRun) Put(id int64, window []byte) { run.windows[id] = window }
