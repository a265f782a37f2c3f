package runs

import (
	"context"

	"stallwatch/internal/training/goodput"
)

// Pace is goodput.Run.Pace, for a stored run.
func (k *Keeper) Pace(ctx context.Context, name string) (pace goodput.Pace, err error) {
	err = k.withStored(ctx, name, func(run *openRun) (err error) {
		if run.hasExpired() {
			return ErrExpired
		}
		pace, err = run.accounts.Pace()
		return err
	})
	return pace, err
}
