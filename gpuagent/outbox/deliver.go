package outbox

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/cenkalti/backoff/v5"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

// courier carries segments to a server.
type courier struct {
	server  *client.Client
	log     *log.Logger
	receipt client.Receipt
	damaged int
	// missed is set when a segment has moved since it was listed.
	missed bool
}

func (c *courier) send(ctx context.Context, run string, lines []byte) error {
	receipt, err := c.server.Send(ctx, run, lines)
	if err == nil {
		if receipt.Rejected > 0 && c.receipt.Rejected == 0 {
			c.log.Printf("the server rejected a record of run %q: %s", run, receipt.Reason)
		}
		c.receipt.Add(receipt)
	}
	return err
}

// carry delivers segments in order. It stops when the server is out of reach, but goes on
// past a file that cannot be read and a run that is refused, so that neither holds up the others.
func (c *courier) carry(ctx context.Context, segments []spool.Segment) (first error) {
	refused := map[string]bool{}
	for _, g := range segments {
		if refused[g.Run] {
			continue
		}
		lines, missing, err := g.Take()
		if err == nil {
			if err = c.send(ctx, g.Run, lines); err != nil && !client.IsFinal(err) {
				return err
			}
			if refused[g.Run] = err != nil; err != nil {
				err = fmt.Errorf("run %q: %w", g.Run, err)
			} else {
				err = c.discard(g, missing)
			}
		}
		if spool.IsGone(err) {
			c.missed = true
		} else if first == nil {
			first = err
		}
	}
	return first
}

func (c *courier) discard(g spool.Segment, missing int) error {
	if missing == 0 {
		return g.Remove()
	}
	path, err := g.SetAside()
	if err == nil {
		c.damaged += missing
		c.log.Printf("%s is damaged: %s of its %s cannot be read; the rest were delivered", path, figure.Count(missing), figure.Plural(g.Count, "record"))
	}
	return err
}

var errBusy = errors.New("other agents keep moving the spool's files")

// Flush delivers all that is in a spool. It gives up once it has got nowhere for as long as patience.
func Flush(ctx context.Context, from spool.Spool, server *client.Client, patience time.Duration, log *log.Logger) (client.Receipt, error) {
	defer from.Tidy()
	c, pauses, progressed := courier{server: server, log: log}, newBackOff(), time.Now()
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		before := c.receipt
		segments, listErr := from.List()
		c.missed = false
		err = c.carry(ctx, segments)
		if c.receipt != before {
			progressed = time.Now()
			pauses.Reset()
		}
		switch {
		case err == nil && listErr != nil:
			return none, backoff.Permanent(listErr)
		case err == nil && c.missed:
			return none, errBusy
		case err != nil && (client.IsFinal(err) || time.Since(progressed) >= patience):
			return none, backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err == nil && c.damaged > 0 {
		err = fmt.Errorf("%s could not be read", figure.Plural(c.damaged, "record"))
	}
	return c.receipt, err
}

func newBackOff() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 200*time.Millisecond, 10*time.Second
	return pauses
}
