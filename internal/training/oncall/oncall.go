// Package oncall raises an alert when a run stalls, fails or falls silent, and when it recovers.
package oncall

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"stallwatch/internal/alert"
	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

const (
	lookEvery = 2 * time.Second
	// A run is looked at for this long after its last contact. The first look reaches further back, over a restart of the server.
	watchedFor      = 5 * goodput.SilentAfter
	firstWatchedFor = time.Hour
	pageSize        = 500

	recovered = "recovered"
)

// Told is what the webhook knows of a run.
type Told struct {
	// Trouble is Stalled or Silent, until the all-clear.
	Trouble    goodput.Status
	FailedAtNS int64
}

// Store keeps that, and the alerts.
type Store interface {
	AnnouncedRun(ctx context.Context, run int64) (Told, error)
	// AnnounceRun stores both or neither.
	AnnounceRun(ctx context.Context, run int64, told Told, alerts []alert.Alert) error
}

// Watcher looks at the runs that were heard from lately.
type Watcher struct {
	Runs  *runs.Keeper
	Store Store
	// Wake is called once an alert is stored.
	Wake func()
	// Origin starts the links.
	Origin string
	// After is how long a run must have been stalled.
	After time.Duration
	Log   *slog.Logger

	began        time.Time
	stalledSince map[int64]time.Time // by run
}

// Run looks until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.Look(ctx); err != nil && ctx.Err() == nil {
			w.Log.Error("runs were not checked for alerts", "error", err)
		}
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
		}
	}
}

// Look stores an alert for each change since the last.
func (w *Watcher) Look(ctx context.Context) (failure error) {
	now := w.Runs.Now()
	if w.began.IsZero() {
		w.began = now
	}
	query := runs.Query{Since: now.Add(-watchedFor), Limit: pageSize}
	if now.Sub(w.began) < watchedFor {
		query.Since = now.Add(-firstWatchedFor)
	}
	stalledSince := map[int64]time.Time{}
	for more := true; more; query.Offset += pageSize {
		var entries []runs.Entry
		var err error
		entries, more, err = w.Runs.List(ctx, query)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			since, wasStalled := w.stalledSince[entry.ID]
			if !wasStalled {
				since = now
			}
			if entry.Headline.Status == goodput.Stalled {
				stalledSince[entry.ID] = since
			}
			failure = errors.Join(failure, w.check(ctx, entry, now, since))
		}
	}
	w.stalledSince = stalledSince
	return failure
}

// troubleOf is what the webhook should know of a run, given what it does.
func (w *Watcher) troubleOf(status, told goodput.Status, now, stalledSince time.Time) goodput.Status {
	switch {
	case status == goodput.Stalled && now.Sub(stalledSince) >= w.After:
		return status
	case status == goodput.Silent && now.Sub(w.began) >= goodput.SilentAfter: // until then, it may be the server that was away
		return status
	case status == goodput.Stalled, status == goodput.Silent, status == goodput.Failed: // a failure is no all-clear
		return told
	}
	return ""
}

func (w *Watcher) check(ctx context.Context, entry runs.Entry, now, stalledSince time.Time) error {
	told, err := w.Store.AnnouncedRun(ctx, entry.ID)
	if err != nil {
		return err
	}
	head := entry.Headline
	next := Told{Trouble: w.troubleOf(head.Status, told.Trouble, now, stalledSince), FailedAtNS: max(told.FailedAtNS, head.FailedAtNS)}
	if next == told {
		return nil
	}
	run, err := w.Runs.Read(ctx, entry.Name, false)
	if errors.Is(err, runs.ErrNotFound) || (err == nil && run.Summary.Status != head.Status) {
		return nil // it has just changed, which the next look sees
	}
	if err != nil {
		return err
	}
	if err := w.Store.AnnounceRun(ctx, entry.ID, next, w.alertsFor(run, told, next, now)); err != nil {
		return err
	}
	w.Wake()
	return nil
}

func (w *Watcher) alertsFor(run runs.Run, told, next Told, now time.Time) (alerts []alert.Alert) {
	s := run.Summary
	raise := func(event, format string, args ...any) {
		text := fmt.Sprintf("Run “%s” %s", run.Entry.Name, fmt.Sprintf(format, args...))
		if s.HasSteps() {
			text += fmt.Sprintf(" Its goodput is %s.", figure.Percent(s.Job.Goodput))
		}
		alerts = append(alerts, alert.New(event, text, w.Origin+"/runs/"+url.PathEscape(run.Entry.Name)))
	}
	// A job's hosts report one failure each, and a scheduler may restart it between two looks.
	if f := s.LastFailure; f != nil && f.AtNS > told.FailedAtNS && f.StartNS >= told.FailedAtNS {
		if s.Status == goodput.Failed {
			raise(string(goodput.Failed), "has failed. %s", f.Text)
		} else if now.Sub(time.Unix(0, f.AtNS)) < firstWatchedFor {
			raise(string(goodput.Failed), "failed, and was started again. %s", f.Text)
		}
	}
	switch {
	case next.Trouble == told.Trouble || s.Status == goodput.Failed:
	case next.Trouble == goodput.Stalled:
		raise(string(goodput.Stalled), "has made no progress for %s. %s", goodput.Duration(s.Stall.Seconds), s.Stall.Text)
	case next.Trouble == goodput.Silent:
		raise(string(goodput.Silent), "has not been heard from for %s, and has not ended.", goodput.Duration(now.Sub(run.Entry.Contact).Seconds()))
	default:
		raise(recovered, "is no longer %s: it is %s.", told.Trouble, s.Status)
	}
	return alerts
}
