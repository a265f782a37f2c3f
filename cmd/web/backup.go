package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"stallwatch/db"
	"stallwatch/internal/figure"
	"stallwatch/internal/upload/blob"
)

type backupCommand struct {
	Dest         string `arg:"" help:"A new or empty folder, which then serves as a --data folder."`
	dataFlags    `embed:""`
	archiveFlags `embed:""`
}

func (c *backupCommand) Run(ctx context.Context, to streams) error {
	if err := c.mustExist(); err != nil {
		return err
	}
	source := blob.OpenReadOnly(c.archivesPath())
	if err := c.attach(source); err != nil {
		return err
	}
	dest := dataFlags{c.Dest}
	present, err := os.ReadDir(c.Dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(present, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return fmt.Errorf("%s is not empty; a backup needs a new or empty folder", c.Dest)
	}
	lock, err := lockFolder(ctx, c.Dest)
	if err != nil {
		return err
	}
	defer lock.Close()

	copied, lost, err := c.copyAll(ctx, source, dest)
	if err == nil {
		err = os.Rename(dest.unfinishedPath(), dest.databasePath())
	}
	if err == nil {
		err = blob.SyncFolder(c.Dest)
	}
	if err != nil {
		err = fmt.Errorf("no backup was made: %w", err)
		for _, path := range []string{dest.archivesPath(), dest.unfinishedPath(), lock.Path()} {
			err = errors.Join(err, os.RemoveAll(path))
		}
		return err
	}
	fmt.Fprintf(to.err, "Copied the database and %s to %s\n", figure.Plural(copied, "archive"), c.Dest)
	if lost != nil {
		return fmt.Errorf("the backup lacks %s:\n%w", figure.Plural(len(lost), "archive"), errors.Join(lost[:min(len(lost), 20)]...))
	}
	return nil
}

// copyAll goes on past an archive that is missing or damaged, since the rest is still worth having.
func (c *backupCommand) copyAll(ctx context.Context, source *blob.Store, dest dataFlags) (copied int, lost []error, err error) {
	snapshot, err := db.TakeSnapshot(ctx, c.databasePath(), dest.unfinishedPath())
	if err != nil {
		return 0, nil, err
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	target, err := blob.Open(dest.archivesPath())
	if err != nil {
		return 0, nil, err
	}
	archives, err := snapshot.Archives(ctx)
	if err != nil {
		return 0, nil, err
	}
	for _, archive := range archives {
		copyErr := source.CopyTo(ctx, archive.Hash, target)
		if copyErr == nil {
			copied++
			continue
		}
		if !errors.Is(copyErr, blob.ErrMissing) && !errors.Is(copyErr, blob.ErrDamaged) {
			return 0, nil, copyErr
		}
		removedSince, err := snapshot.CatchUp(ctx, archive.Report)
		if err != nil {
			return 0, nil, err
		}
		if !removedSince {
			lost = append(lost, fmt.Errorf("report %s: %w", archive.Report, copyErr))
		}
	}
	return copied, lost, nil
}
