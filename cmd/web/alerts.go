package main

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"stallwatch/handlers"
	"stallwatch/internal/alert"
	"stallwatch/internal/training/oncall"
	"stallwatch/internal/upload/regression"
)

type alertFlags struct {
	Webhook    string        `placeholder:"URL" help:"Post an alert here, as JSON, when a run stalls, recovers, fails or falls silent, and when a history steps for the worse."`
	AlertAfter time.Duration `default:"2m" help:"How long a run must have been stalled before the webhook is told."`
}

func (c alertFlags) checkWebhook() error {
	address, err := url.Parse(c.Webhook)
	if c.Webhook != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")) {
		return errors.New("--webhook is not an address that starts with http:// or https://")
	}
	if c.AlertAfter < 0 {
		return errors.New("--alert-after must not be negative")
	}
	return nil
}

// watch makes the queue raise alerts, and returns what watches the runs and sends them. origin starts their links.
func (c alertFlags) watch(app *handlers.Server, origin string) (send func(context.Context)) {
	if c.Webhook == "" {
		return func(context.Context) {}
	}
	sender := alert.NewSender(app.DB, c.Webhook, app.Log)
	app.Alerts = sender
	watcher := &regression.Watcher{Store: app.DB, Sender: sender, Origin: origin}
	app.Queue.OnReady = watcher.Check
	runs := &oncall.Watcher{Runs: app.Runs, Store: app.DB, Wake: sender.Wake, Origin: origin, After: c.AlertAfter, Log: app.Log}
	return func(ctx context.Context) {
		var watching sync.WaitGroup
		watching.Go(func() { runs.Run(ctx) })
		sender.Run(ctx)
		watching.Wait()
	}
}
