package runs

import (
	"context"
	"errors"
	"slices"
	"time"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/usage"
)

const (
	// ledgerBatch is how many lines are stored in one transaction.
	ledgerBatch = 100
	// catchUpFor is how long a request spends on runs whose lines are out of date. Only an upgrade leaves more than that.
	catchUpFor = 5 * time.Second
)

// LedgerStore keeps a line for each run, from which filters and usage are answered without opening any.
type LedgerStore interface {
	// OutdatedRuns names those whose line is missing or behind their records, the one last heard from first.
	OutdatedRuns(ctx context.Context) ([]string, error)
	// SaveLedgerLines skips a line whose run is gone, or has a newer one.
	SaveLedgerLines(ctx context.Context, lines []LedgerLine) error
	// ChargedRuns lists the runs that have the query's tags, and may lie in its period.
	ChargedRuns(ctx context.Context, query usage.Query) ([]usage.Charged, error)
}

// LedgerLine is a run up to a batch.
type LedgerLine struct {
	Run, LastBatch int64
	Status         goodput.Status // never Silent, which depends on when it is asked for
	Tags           []string
	Charge         usage.Charge
}

// Usage adds up the GPU hours that a query selects.
func (k *Keeper) Usage(ctx context.Context, query usage.Query) (*usage.Usage, error) {
	uncounted, err := k.catchUpBriefly(ctx)
	if err != nil {
		return nil, err
	}
	charged, err := k.store.ChargedRuns(ctx, query)
	if err != nil {
		return nil, err
	}
	sum := usage.Sum(query, charged)
	sum.Uncounted = uncounted
	return sum, nil
}

// KeepLedger brings the ledger up to date now and then, until ctx ends. Its first round counts the runs of earlier releases.
func (k *Keeper) KeepLedger(ctx context.Context) {
	for ctx.Err() == nil {
		names, err := k.store.OutdatedRuns(ctx)
		if err != nil && ctx.Err() == nil {
			k.log.Error("the ledger of runs was not read", "error", err)
		}
		slices.Reverse(names) // requests begin at the other end
		k.catchUp(ctx, names)
		select {
		case <-time.After(tidyEvery):
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) catchUpBriefly(ctx context.Context) (left int, err error) {
	names, err := k.store.OutdatedRuns(ctx)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpFor)
	defer cancel()
	return k.catchUp(ctx, names), nil
}

// catchUp writes the lines of runs until ctx ends, and returns how many it has not. One run that fails does not hold up the rest.
func (k *Keeper) catchUp(ctx context.Context, names []string) (left int) {
	left = len(names)
	for batch := range slices.Chunk(names, ledgerBatch) {
		var lines []LedgerLine
		for _, name := range batch {
			if ctx.Err() != nil {
				break
			}
			line, err := k.ledgerLine(ctx, name)
			switch {
			case err == nil:
				lines = append(lines, line)
			case errors.Is(err, ErrNotFound): // just deleted
				left--
			default:
				k.log.Error("a run was not counted", "run", name, "error", err)
			}
		}
		if len(lines) == 0 {
			continue
		}
		if err := k.store.SaveLedgerLines(context.WithoutCancel(ctx), lines); err != nil {
			k.log.Error("the ledger of runs was not saved", "error", err)
			return left
		}
		left -= len(lines)
	}
	return left
}

// ledgerLine frees a run that it alone had opened, so that counting thousands takes the memory of one.
func (k *Keeper) ledgerLine(ctx context.Context, name string) (line LedgerLine, err error) {
	k.mutex.Lock()
	_, wasOpen := k.open[name]
	k.mutex.Unlock()
	err = k.withStored(ctx, name, func(run *openRun) error {
		summary, _, err := run.figures(false)
		if err != nil {
			return err
		}
		line = LedgerLine{Run: run.entry.ID, LastBatch: run.entry.LastBatch, Status: summary.Status, Tags: summary.About.Tags, Charge: usage.ChargeOf(summary)}
		if !wasOpen {
			if run.unsaved > 0 {
				k.save(context.WithoutCancel(ctx), name, run)
			}
			k.release(name, run)
		}
		return nil
	})
	return line, err
}
