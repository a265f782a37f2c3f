package outbox

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/retry"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

var errBusy = errors.New("other agents keep moving the spool's files")

// Flush delivers all that is in a spool. It gives up once it has delivered nothing for as long as retryFor.
func Flush(ctx context.Context, from spool.Spool, server *client.Client, retryFor time.Duration, log *log.Logger) (client.Receipt, error) {
	defer from.Tidy()
	c := courier{server: server, log: log}
	err := retry.Do(ctx, retry.Options{For: retryFor}, func() error { return c.flushOnce(ctx, from) })
	if err == nil && c.damaged > 0 {
		err = fmt.Errorf("%s could not be read", figure.Plural(c.damaged, "record"))
	}
	return c.receipt, err
}

// flushOnce is one of Flush's tries.
func (c *courier) flushOnce(ctx context.Context, from spool.Spool) error {
	deliveredBefore := c.delivered
	c.missed = false
	segments, listErr := from.List()
	err := c.sendSegments(ctx, segments)
	switch {
	case err != nil && c.delivered > deliveredBefore:
		return retry.Progressed(err)
	case err != nil:
		return err
	case listErr != nil:
		return retry.Stop(listErr)
	case c.missed: // another agent is at work, and may leave that segment behind
		return retry.Progressed(errBusy)
	}
	return nil
}
