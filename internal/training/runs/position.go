package runs

import (
	"context"

	"stallwatch/internal/training/goodput"
)

// Position is goodput.Run.Position, for a stored run.
func (k *Keeper) Position(ctx context.Context, name string) (position goodput.Position, err error) {
	err = k.withStored(ctx, name, func(run *openRun) (err error) {
		if run.hasExpired() {
			return ErrExpired
		}
		position, err = run.accounts.Position()
		return err
	})
	return position, err
}
