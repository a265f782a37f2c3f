// Package regression looks at a new report's history, and raises an alert for each step for the worse that is new.
package regression

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"stallwatch/internal/alert"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/stats/steps"
	"stallwatch/internal/upload/catalog"
)

// reportsToRead is enough for the noise and the level before any new step.
const reportsToRead = 500

// Mark is the first point of a step that an alert has told of.
type Mark struct{ ReportID, Figure, Deployment, Scenario string }

// Store is what the watcher needs of the database.
type Store interface {
	Entry(ctx context.Context, id string) (catalog.Entry, error)
	Lineage(ctx context.Context, entry catalog.Entry, least int) (query catalog.Query, found bool, err error)
	History(ctx context.Context, query catalog.Query, figure string) ([]history.Reading, error)
	Announced(ctx context.Context) ([]Mark, error)
	// Announce stores the marks and the alert, both or neither.
	Announce(ctx context.Context, marks []Mark, a alert.Alert) error
}

// Watcher raises the alerts.
type Watcher struct {
	Store  Store
	Sender *alert.Sender
	// Origin starts an alert's link.
	Origin string

	// mutex keeps two reports that are ready at once from each telling of the same step.
	mutex sync.Mutex
}

// Check looks at the history of a report that has just become ready.
func (w *Watcher) Check(ctx context.Context, id string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	entry, err := w.Store.Entry(ctx, id)
	if err != nil {
		return err
	}
	query, found, err := w.Store.Lineage(ctx, entry, 2*steps.Confirming)
	if err != nil || !found {
		return err
	}
	query.Limit = reportsToRead
	// Each watched figure adds its own false alarms, so of those for speed only the first that the reports have is watched.
	for _, figures := range [][]string{{"mean", "ttft", "tokens_per_s"}, {"failures"}} {
		for _, key := range figures {
			metric := report.FindMetric(key, report.Followed)
			readings, err := w.Store.History(ctx, query, key)
			if err != nil {
				return err
			}
			all := history.New(readings, metric)
			if err := w.announce(ctx, all, metric, query); err != nil {
				return err
			}
			if len(all) > 0 {
				break
			}
		}
	}
	return nil
}

// announce sends one alert for all new steps of a figure, since one cause often moves many series.
func (w *Watcher) announce(ctx context.Context, all []*history.Series, metric *report.Metric, query catalog.Query) error {
	announced, err := w.Store.Announced(ctx)
	if err != nil {
		return err
	}
	isMarked := map[Mark]bool{}
	for _, mark := range announced {
		isMarked[mark] = true
	}
	var fresh []history.Event
	var marks []Mark
	for _, event := range history.News(all, metric) {
		markOf := func(p history.Point) Mark { return Mark{p.ReportID, metric.Key, event.Series.Deployment, p.Scenario} }
		if event.Kind == history.Worse && !slices.ContainsFunc(near(event), func(p history.Point) bool { return isMarked[markOf(p)] }) {
			fresh = append(fresh, event)
			marks = append(marks, markOf(event.Point()))
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	text := fresh[0].Sentence(metric)
	if len(fresh) > 1 {
		text += fmt.Sprintf(" The page has %s.", figure.Plural(len(fresh)-1, "more new step"))
	}
	view := url.Values{"tag": query.Tags, "figure": {metric.Key}, "scenario": {fresh[0].Series.Title}}
	defer w.Sender.Wake()
	return w.Store.Announce(ctx, marks, alert.New("regression", text, w.Origin+"/history?"+view.Encode()))
}

// near are the points at which a step may have been seen before. Later runs, or older ones that are loaded late, can move it a little.
// They end well short of the steps on either side, which have marks of their own.
func near(event history.Event) []history.Point {
	from, to := max(0, event.At-steps.LongestWait), min(len(event.Series.Points), event.At+steps.LongestWait+1)
	for _, other := range event.Series.Changes {
		halfway := (other.At + event.At + 1) / 2
		if other.At < event.At {
			from = max(from, halfway)
		}
		if other.At > event.At {
			to = min(to, halfway)
		}
	}
	return event.Series.Points[from:to]
}
