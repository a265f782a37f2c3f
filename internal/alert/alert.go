// Package alert posts events to a webhook. An alert is stored first and removed once the webhook
// has taken it, so it arrives at least once, through an outage or a restart.
package alert

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	postTimeout  = 10 * time.Second
	longestPause = 5 * time.Minute
	// giveUpAfter keeps a webhook that is gone for good from being asked for ever.
	giveUpAfter = 3 * 24 * time.Hour
)

// Alert is what the webhook gets. ID is the same each time that it is sent.
type Alert struct {
	ID      string    `json:"id"`
	Event   string    `json:"event"`
	Text    string    `json:"text"`
	URL     string    `json:"url"`
	Created time.Time `json:"-"`
}

// New makes an alert with a fresh ID.
func New(event, text, link string) Alert {
	return Alert{ID: strings.ToLower(rand.Text()), Event: event, Text: text, URL: link, Created: time.Now()}
}

// Store keeps alerts until they are sent.
type Store interface {
	// WaitingAlerts are in order of their making.
	WaitingAlerts(ctx context.Context) ([]Alert, error)
	RemoveAlert(ctx context.Context, id string) error
}

// Sender delivers the stored alerts.
type Sender struct {
	store   Store
	webhook string
	log     *slog.Logger
	wake    chan struct{}
}

// NewSender returns a sender that works during Run.
func NewSender(store Store, webhook string, log *slog.Logger) *Sender {
	return &Sender{store: store, webhook: webhook, log: log, wake: make(chan struct{}, 1)}
}

// Wake says that an alert was stored.
func (s *Sender) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run sends until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = longestPause
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := s.sendWaiting(ctx); err == nil {
			pauses.Reset()
		} else if ctx.Err() == nil {
			s.log.Warn("an alert was not delivered, and will be sent again", "error", err)
			again = time.After(pauses.NextBackOff())
		}
		select {
		case <-s.wake:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// sendWaiting tries each alert, so that one which the webhook refuses does not hold up the others.
func (s *Sender) sendWaiting(ctx context.Context) error {
	waiting, failure := s.store.WaitingAlerts(ctx)
	for _, a := range waiting {
		err := s.Post(ctx, a)
		if err != nil && ctx.Err() == nil && time.Since(a.Created) > giveUpAfter {
			s.log.Error("an alert was given up", "event", a.Event, "text", a.Text, "error", err)
			err = nil
		}
		if err == nil {
			err = s.store.RemoveAlert(ctx, a.ID)
		}
		if err != nil {
			failure = err
		}
	}
	return failure
}

// client follows no redirect, which would turn the post into a GET that seems to succeed.
var client = &http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// slackText keeps users' text from becoming a mention or a link under another name.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Post tries once to deliver an alert, which need not be stored.
func (s *Sender) Post(ctx context.Context, a Alert) error {
	// A chat shows only the text, so that ends with the link.
	a.Text = slackText.Replace(a.Text + " " + a.URL)
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	// A webhook's address is often its secret, so it stays out of the log.
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	}
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook answered %s", reply.Status)
	}
	return nil
}
