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

// openRun is a run in memory. Its entry has no ID until its first post is stored.
type openRun struct {
	sync.Mutex
	store  Store
	entry  Entry
	closed bool // it has left the Keeper
	usedAt time.Time

	remains  []byte // set once the records have expired; the accounts are then empty
	accounts *goodput.Run
	windows  map[int64][]byte // changed since the last rollup
	unsaved  int              // records since then
}

// load restores the last rollup, and adds the batches that came after it.
func (o *openRun) load(ctx context.Context, name string) error {
	o.accounts, o.windows = goodput.NewOn(o), map[int64][]byte{}
	entry, err := o.store.Run(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	o.entry = entry
	if o.remains, err = o.store.Remains(ctx, entry.ID); err != nil || o.remains != nil {
		return err
	}
	snapshot, done, err := o.store.Rollup(ctx, entry.ID)
	if err != nil {
		return err
	}
	if snapshot != nil {
		if o.accounts, err = o.restore(snapshot); err != nil { // it is only derived, so start again
			o.accounts, done = goodput.NewOn(o), 0
		}
	}
	for o.entry.LastBatch = done; o.entry.LastBatch < entry.LastBatch; {
		o.entry.LastBatch++
		if err := o.replay(ctx); err != nil {
			return fmt.Errorf("batch %d of run %q: %w", o.entry.LastBatch, name, err)
		}
	}
	return nil
}

func (o *openRun) restore(packed []byte) (*goodput.Run, error) {
	snapshot, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	return goodput.Restore(snapshot, o)
}

func (o *openRun) replay(ctx context.Context) error {
	packed, err := o.store.Batch(ctx, o.entry.ID, o.entry.LastBatch)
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
		if _, err := o.accounts.Add(&record); err != nil {
			return err
		}
		o.unsaved++
	}
	if o.unsaved >= saveAfter {
		return o.save(ctx)
	}
	return nil
}

func (o *openRun) save(ctx context.Context) error {
	summary, err := o.accounts.Summary()
	if err != nil {
		return err
	}
	snapshot, err := o.accounts.Snapshot()
	if err != nil {
		return err
	}
	rollup := Rollup{o.entry.LastBatch, headlineOf(summary), encoder.EncodeAll(snapshot, nil), map[int64][]byte{}}
	for id, window := range o.windows {
		rollup.Windows[id] = encoder.EncodeAll(window, nil)
	}
	if err := o.store.SaveRollup(ctx, o.entry.ID, rollup); err != nil {
		return err
	}
	o.windows, o.unsaved = map[int64][]byte{}, 0
	return nil
}

// Get and Put make an openRun the shelf of its accounts.
func (o *openRun) Get(id int64) ([]byte, error) {
	if window, ok := o.windows[id]; ok {
		return window, nil
	}
	packed, err := o.store.Window(context.Background(), o.entry.ID, id) // giving up halfway would spoil the accounts
	if err != nil {
		return nil, fmt.Errorf("window %d of run %q: %w", id, o.entry.Name, err)
	}
	return decoder.DecodeAll(packed, nil)
}

func (o *openRun) Put(id int64, window []byte) { o.windows[id] = window }
