package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"stallwatch/db"
	"stallwatch/handlers"
	"stallwatch/internal/auth"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/blob"
)

type serveCommand struct {
	addressFlags     `embed:""`
	tlsFlags         `embed:""`
	proxyFlags       `embed:"" group:"Behind a proxy"`
	dataFlags        `embed:""`
	archiveFlags     `embed:"" group:"Storage"`
	TakeOverArchives bool `group:"Storage" help:"Make the prefix of --archives this data folder's, as after a restore. Its earlier server then only reads from it."`
	retentionFlags   `embed:"" group:"Storage"`
	alertFlags       `embed:"" group:"Alerts"`
	logFlags         `embed:"" group:"Log"`
	Workers          count         `default:"2" help:"How many bundles are analysed at once."`
	GPUHourPrice     price         `name:"gpu-hour-price" placeholder:"PRICE" help:"What a GPU hour costs, in any currency. The usage page then shows money."`
	Requests         requestLimits `embed:"" group:"Limits"`
	readingFlags     `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, to streams) (err error) {
	base, badBase := c.baseURL()
	proxy, badProxy := c.proxy()
	if err := errors.Join(badBase, badProxy, c.Requests.check(), c.checkWebhook()); err != nil {
		return err
	}
	log := c.logger(to.err)
	idle := time.Duration(c.Requests.MaxIdle)
	// A signal does not break off the start: a migration is finished, and the first admin token is shown if it was stored.
	uninterrupted := context.WithoutCancel(ctx)
	lock, err := lockFolder(uninterrupted, c.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, url, err := c.listen(uninterrupted, c.Addr, idle)
	if err != nil {
		return err
	}
	defer listener.Close()
	store, err := db.Open(uninterrupted, c.databasePath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	blobs, err := blob.Open(c.archivesPath())
	if err != nil {
		return err
	}
	blobs.Reserve()
	if err := c.attach(blobs); err != nil {
		return err
	}
	if err := checkBucket(ctx, blobs, c.TakeOverArchives, log); err != nil {
		return err
	}

	queue, err := c.newQueue(store, blobs, log)
	if err != nil {
		return err
	}
	queue.KeepFor = time.Duration(c.KeepArchives)
	app := handlers.Server{DB: store, Queue: queue, Runs: runs.New(store, log), Gate: auth.NewGate(store), Proxy: proxy, Log: log, BaseURL: base}
	app.Profiles = profiles.New(store, app.Runs, app.SubmitProfile, log)
	app.GPUHourPrice = float64(c.GPUHourPrice)
	c.Requests.apply(&app)
	c.greet(to.err, url, c.Data)
	if !isLocal(listener.Addr(), base) || len(proxy.Trusted) > 0 {
		if err := requireSignIn(uninterrupted, app.Gate, to.err); err != nil {
			return err
		}
	}

	if base != nil {
		url = base.String()
	}
	sendAlerts := c.watch(&app, url)

	// The queue and the runs outlive ctx, since the requests that are still in progress need them.
	working, stop := context.WithCancel(uninterrupted)
	var group errgroup.Group
	group.Go(func() error { return queue.Run(working, int(c.Workers)) })
	group.Go(func() error { app.Runs.Run(working); return nil })
	group.Go(func() error { app.Runs.KeepFor(working, time.Duration(c.KeepSpans)); return nil })
	group.Go(func() error { app.Runs.KeepLedger(working); return nil })
	group.Go(func() error { app.Profiles.Run(working); return nil })
	group.Go(func() error { sendAlerts(working); return nil })
	err = serveHTTP(ctx, listener, app.Routes(), idle, log)
	stop()
	err = errors.Join(err, group.Wait())
	if err == nil {
		log.Info("stopped")
	}
	return err
}
