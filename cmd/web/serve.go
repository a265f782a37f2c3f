package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"stallwatch/db"
	"stallwatch/handlers"
	"stallwatch/internal/auth"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/blob"
)

type serveCommand struct {
	addressFlags   `embed:""`
	tlsFlags       `embed:""`
	proxyFlags     `embed:"" group:"Behind a proxy"`
	dataFlags      `embed:""`
	archiveFlags   `embed:"" group:"Storage"`
	retentionFlags `embed:"" group:"Storage"`
	logFlags       `embed:"" group:"Log"`
	Workers        count         `default:"2" help:"How many bundles are analysed at once."`
	Requests       requestLimits `embed:"" group:"Limits"`
	readingFlags   `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, to streams) (err error) {
	base, badBase := c.check()
	proxy, badProxy := c.proxy()
	if err := errors.Join(badBase, badProxy, c.Requests.check()); err != nil {
		return err
	}
	log, idle := c.logger(to.err), time.Duration(c.Requests.MaxIdle)
	// A signal does not break off the start: a migration is finished, and the first admin token is shown if it was stored.
	steady := context.WithoutCancel(ctx)
	lock, err := lockFolder(steady, c.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, url, err := c.listen(steady, c.Addr, idle)
	if err != nil {
		return err
	}
	defer listener.Close()
	store, err := db.Open(steady, c.databasePath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	blobs, err := blob.Open(c.archivesPath())
	if err != nil {
		return err
	}
	if err := c.attach(blobs); err != nil {
		return err
	}
	if err := checkBucket(ctx, blobs.Bucket, log); err != nil {
		return err
	}

	queue, err := c.newQueue(store, blobs, log)
	if err != nil {
		return err
	}
	queue.KeepFor = time.Duration(c.KeepArchives)
	app := handlers.Server{DB: store, Queue: queue, Runs: runs.New(store, log), Gate: auth.NewGate(store), Proxy: proxy, Log: log, BaseURL: base}
	c.Requests.apply(&app)
	c.greet(to.err, url, c.Data)
	if !isLocal(listener.Addr(), base) || len(proxy.Trusted) > 0 {
		if err := closeGate(steady, app.Gate, to.err); err != nil {
			return err
		}
	}

	// The work behind the routes goes on until the last request has had its answer.
	working, stop := context.WithCancel(steady)
	var group errgroup.Group
	group.Go(func() error { return queue.Run(working, int(c.Workers)) })
	group.Go(func() error { app.Runs.Run(working); return nil })
	group.Go(func() error { app.Runs.KeepFor(working, time.Duration(c.KeepSpans)); return nil })
	err = serveHTTP(ctx, listener, app.Routes(), idle, log)
	stop()
	if err = errors.Join(err, group.Wait()); err == nil {
		log.Info("stopped")
	}
	return err
}
