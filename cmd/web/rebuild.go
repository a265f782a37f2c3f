package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"stallwatch/db"
	"stallwatch/internal/figure"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
)

type rebuildCommand struct {
	IDs          []string `arg:"" optional:"" name:"id" help:"The reports, failed ones too. The default is every ready one that has its archive."`
	dataFlags    `embed:""`
	archiveFlags `embed:""`
	readingFlags `embed:""`
}

func (c *rebuildCommand) Run(ctx context.Context, to streams) (err error) {
	blobs := blob.OpenReadOnly(c.archivesPath())
	if err := errors.Join(c.mustExist(), c.attach(blobs)); err != nil {
		return err
	}
	store, err := db.Open(ctx, c.databasePath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	queue, err := c.newQueue(store, blobs, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	entries, err := c.chosen(ctx, store)
	if err != nil {
		return err
	}
	failed := 0
	for _, entry := range entries {
		err := queue.Rebuild(ctx, entry)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed++
			fmt.Fprintf(to.err, "%s stays as it was: %v\n", entry.ID, err)
		} else {
			fmt.Fprintln(to.out, entry.ID)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s could not be rebuilt", failed, figure.Plural(len(entries), "report"))
	}
	fmt.Fprintf(to.err, "Rebuilt %s\n", figure.Plural(len(entries), "report"))
	return nil
}

func (c *rebuildCommand) chosen(ctx context.Context, store *db.DB) (entries []catalog.Entry, err error) {
	if len(c.IDs) == 0 {
		return store.Rebuildable(ctx)
	}
	for _, id := range c.IDs {
		entry, err := store.Entry(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
