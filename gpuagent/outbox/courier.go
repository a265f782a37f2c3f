package outbox

import (
	"context"
	"fmt"
	"log"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/retry"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

// courier sends segments to a server, and deletes those that it has acknowledged.
type courier struct {
	server  *client.Client
	log     *log.Logger
	receipt client.Receipt
	// onReceipt, if set, is given each receipt with the name of its run.
	onReceipt func(run string, receipt client.Receipt)
	// delivered counts the segments that have left the spool, and damaged the records that could not be read.
	delivered, damaged int
	// missed is set when another agent has renamed or removed a segment since it was listed.
	missed bool
}

func (c *courier) send(ctx context.Context, run string, lines []byte) error {
	receipt, err := c.server.Send(ctx, run, lines)
	if err != nil {
		return err
	}
	if receipt.Rejected > 0 && c.receipt.Rejected == 0 {
		c.log.Printf("the server rejected a record of run %q: %s", run, receipt.Reason)
	}
	c.receipt.Add(receipt)
	if c.onReceipt != nil {
		c.onReceipt(run, receipt)
	}
	return nil
}

// sendSegments delivers segments in order, and returns the first error. It stops when the server is out of reach,
// but goes on past a file that cannot be read and a run that is refused, so that neither holds up the others.
func (c *courier) sendSegments(ctx context.Context, segments []spool.Segment) error {
	var first error
	note := func(err error) {
		if spool.IsGone(err) {
			c.missed = true
		} else if first == nil {
			first = err
		}
	}
	refused := map[string]bool{}
	for _, segment := range segments {
		if refused[segment.Run] {
			continue
		}
		lines, missing, err := segment.Take()
		if err != nil {
			note(err)
			continue
		}
		err = c.send(ctx, segment.Run, lines)
		switch {
		case err == nil:
			note(c.discard(segment, missing))
		case retry.IsFinal(err):
			refused[segment.Run] = true
			note(fmt.Errorf("run %q: %w", segment.Run, err))
		default:
			return err
		}
	}
	return first
}

// discard removes a segment that was sent, or sets it aside if some of its records could not be read.
func (c *courier) discard(segment spool.Segment, missing int) error {
	if missing == 0 {
		if err := segment.Remove(); err != nil {
			return err
		}
		c.delivered++
		return nil
	}
	path, err := segment.SetAside()
	if err != nil {
		return err
	}
	c.delivered++
	c.damaged += missing
	c.log.Printf("%s is damaged: %s of its %s cannot be read; the rest were delivered",
		path, figure.Count(missing), figure.Plural(segment.Count, "record"))
	return nil
}
