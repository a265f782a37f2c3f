package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"stallwatch/gpuagent/outbox"
	"stallwatch/gpuagent/spool"
	"stallwatch/internal/figure"
)

type flushCommand struct {
	serverFlags
	spoolFlags
	RetryFor time.Duration `default:"5s" help:"How long to keep trying a server that is out of reach."`
}

func (c *flushCommand) Run(to streams) error {
	server, err := c.client()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	folder := c.folder(server)
	receipt, err := outbox.Flush(ctx, folder, server, c.RetryFor, to.log)
	if receipt.Stored > 0 {
		to.log.Printf("delivered %s", figure.Plural(receipt.Stored, "record"))
	}
	if receipt.Rejected > 0 {
		to.log.Printf("the server rejected %s", figure.Plural(receipt.Rejected, "record"))
	}
	if err != nil {
		return fmt.Errorf("not all of %s was delivered: %w", folder, err)
	}
	if receipt.Stored+receipt.Rejected == 0 {
		to.log.Printf("there is nothing to deliver in %s", folder)
		if c.Spool == "" {
			nameOtherSpools(to.log)
		}
	}
	return nil
}

// nameOtherSpools helps a user whose job ran with another --server, and whose records are therefore in another folder.
func nameOtherSpools(log *log.Logger) {
	folders, _ := os.ReadDir(defaultSpools()) // there may be none
	for _, folder := range folders {
		path := filepath.Join(defaultSpools(), folder.Name())
		if segments, _ := spool.Spool(path).List(); len(segments) > 0 {
			log.Printf("records for another server are waiting; to send them to this one, add --spool %s", shellWord(path))
		}
	}
}
