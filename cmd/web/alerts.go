package main

import (
	"context"
	"errors"
	"log/slog"
	"net/url"

	"stallwatch/db"
	"stallwatch/internal/alert"
	"stallwatch/internal/upload/ingest"
	"stallwatch/internal/upload/regression"
)

type alertFlags struct {
	Webhook string `placeholder:"URL" help:"Post an alert here, as JSON, when a history steps for the worse."`
}

func (c alertFlags) checkWebhook() error {
	address, err := url.Parse(c.Webhook)
	if c.Webhook != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")) {
		return errors.New("--webhook is not an address that starts with http:// or https://")
	}
	return nil
}

// watch makes the queue raise alerts, and returns what sends them. origin starts their links.
func (c alertFlags) watch(queue *ingest.Queue, store *db.DB, origin string, log *slog.Logger) (send func(context.Context)) {
	if c.Webhook == "" {
		return func(context.Context) {}
	}
	sender := alert.NewSender(store, c.Webhook, log)
	watcher := &regression.Watcher{Store: store, Sender: sender, Origin: origin}
	queue.OnReady = watcher.Check
	return sender.Run
}
