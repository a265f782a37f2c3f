package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"stallwatch/db"
	"stallwatch/handlers"
	"stallwatch/internal/auth"
	"stallwatch/internal/blob"
	"stallwatch/internal/ingest"
	"stallwatch/internal/runs"
)

type serveCommand struct {
	addressFlags `embed:""`
	proxyFlags   `embed:"" group:"Behind a proxy"`
	dataFlags    `embed:""`
	Workers      int `default:"2" help:"How many bundles are analysed at once."`
	readingFlags `embed:""`
	limitFlags   `embed:"" group:"Limits"`
}

func (c *serveCommand) Run(ctx context.Context, to streams) (err error) {
	if c.Workers < 1 {
		return errors.New("--workers must be 1 or more")
	}
	base, err := c.check()
	if err != nil {
		return err
	}
	proxy, err := c.proxy()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	defer listener.Close()
	lock, err := lockFolder(c.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	blobs, err := blob.Open(filepath.Join(c.Data, "archives"))
	if err != nil {
		return err
	}
	store, err := db.Open(ctx, c.databasePath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	log := slog.New(slog.NewTextHandler(to.err, nil))
	queue, keeper := ingest.New(store, blobs, log), runs.New(store, log)
	c.apply(&queue.Reading)
	app := handlers.Server{DB: store, Queue: queue, Runs: keeper, Gate: auth.NewGate(store), Proxy: proxy, Log: log, BaseURL: base, MaxUpload: int64(c.MaxUpload)}
	fmt.Fprintf(to.err, "Stallwatch is at http://%s, with its data in %s\n", listener.Addr(), c.Data)
	if !isLocal(listener.Addr(), base) || len(proxy.Trusted) > 0 {
		if err := closeGate(ctx, app.Gate, to.err); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return queue.Run(ctx, c.Workers) })
	group.Go(func() error { keeper.Run(ctx); return nil })
	group.Go(func() error { return serveHTTP(ctx, listener, app.Routes()) })
	return group.Wait()
}
