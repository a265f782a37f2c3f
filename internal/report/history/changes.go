package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
	"stallwatch/internal/stats/steps"
)

// smallestStep is 1% of a figure, or one point of a share.
const smallestStep = 0.01

// Change is a lasting step. Its run is the first after it, and Previous the last before it that has the figure.
type Change struct {
	*Run
	Previous *Run `json:"previous"`
	// Before and After are the levels. Ratio is null for a rise from 0.
	Before  float64  `json:"before"`
	After   float64  `json:"after"`
	Ratio   *float64 `json:"ratio"`
	IsWorse bool     `json:"is_worse"`

	// At is the index of its run's point.
	At int `json:"-"`
}

// findChanges works on logarithms, so that noise and steps are relative. A share, which is often 0, is taken as it is.
func (s *Series) findChanges(metric *report.Metric) {
	isShare := metric.Unit.Name == figure.AsShare.Name
	to, from := math.Log, math.Exp
	if isShare {
		to = func(x float64) float64 { return x }
		from = to
	}
	var values []float64
	var pointOf []int
	for i, p := range s.Points {
		if p.Value != nil && stats.Finite(to(*p.Value)) != nil {
			values = append(values, to(*p.Value))
			pointOf = append(pointOf, i)
		}
	}
	found := steps.Find(values, smallestStep)
	s.Changes = []Change{}
	for _, step := range found.Steps {
		before, after := from(step.Before), from(step.After)
		s.Changes = append(s.Changes, Change{
			Run: s.Points[pointOf[step.At]].Run, Previous: s.Points[pointOf[step.At-1]].Run, At: pointOf[step.At],
			Before: before, After: after, Ratio: stats.Finite(after / before), IsWorse: isWorse(metric, before, after),
		})
	}
	for at, usual := range found.Outliers {
		s.Points[pointOf[at]].Usual = new(from(usual))
	}
	if found.Noise.IsKnown() && !isShare {
		s.Noise = found.Noise
		s.NoisePct = new(100 * found.Noise.Deviation)
	}
}

func isWorse(metric *report.Metric, before, after float64) bool {
	return (after > before) != metric.HigherIsBetter
}

// Kind says what happened. A reader needs the kinds in this order.
type Kind int

// The kinds of event. An outlier is Unconfirmed while no ordinary run has followed it.
const (
	Failing Kind = iota
	Worse
	Unconfirmed
	Better
	FailedRun
	BadRun
	GoodRun
)

// Word names a kind on a page.
func (k Kind) Word() string {
	return [...]string{"failing now", "step for the worse", "not confirmed yet", "step for the better", "failed run", "one bad run", "one good run"}[k]
}

// Event is a step, an outlier or a run in which every request failed.
type Event struct {
	Kind   Kind
	Series *Series
	// At is the index of its point. Previous is the run to compare that with, or nil.
	At       int
	Previous *Run
	// Before and After are levels, or an outlier's level and value.
	Before, After float64
}

// Point is where it happened.
func (e Event) Point() Point { return e.Series.Points[e.At] }

// IsStep reports whether it lasts.
func (e Event) IsStep() bool { return e.Kind == Worse || e.Kind == Better }

// Ratio is nil for a rise from 0.
func (e Event) Ratio() *float64 { return stats.Finite(e.After / e.Before) }

// Events lists what happened in the series, in no order.
func (s *Series) Events(metric *report.Metric) []Event {
	var events []Event
	for _, c := range s.Changes {
		kind := Better
		if c.IsWorse {
			kind = Worse
		}
		events = append(events, Event{Kind: kind, Series: s, At: c.At, Previous: c.Previous, Before: c.Before, After: c.After})
	}
	isOrdinary := func(p Point) bool { return p.Usual == nil && !p.AllFailed }
	lastOrdinary := len(s.Points) - 1
	for lastOrdinary >= 0 && !isOrdinary(s.Points[lastOrdinary]) {
		lastOrdinary--
	}
	var previous *Run
	for at, p := range s.Points {
		event := Event{Series: s, At: at, Previous: previous}
		switch {
		case isOrdinary(p):
			previous = p.Run
			continue
		case p.AllFailed && at == len(s.Points)-1:
			event.Kind = Failing
		case p.AllFailed:
			event.Kind = FailedRun
		case !isWorse(metric, *p.Usual, *p.Value):
			event.Kind = GoodRun
		case at > lastOrdinary:
			event.Kind = Unconfirmed
		default:
			event.Kind = BadRun
		}
		if !p.AllFailed {
			event.Before, event.After = *p.Usual, *p.Value
		}
		events = append(events, event)
	}
	return events
}

// Lately is how many of the newest runs count as lately.
const Lately = 30

// News lists the events of the newest runs, worst first.
func News(all []*Series, metric *report.Metric) []Event {
	var times []int64
	for _, s := range all {
		for _, p := range s.Points[max(0, len(s.Points)-Lately):] {
			times = append(times, p.Measured.UnixMilli())
		}
	}
	slices.Sort(times)
	times = slices.Compact(times)
	var news []Event
	for _, s := range all {
		// A series that stopped long ago has no news.
		if s.Points[len(s.Points)-1].Measured.UnixMilli() < times[max(0, len(times)-Lately)] {
			continue
		}
		news = append(news, slices.DeleteFunc(s.Events(metric), func(e Event) bool { return e.At < len(s.Points)-Lately })...)
	}
	SortWorstFirst(news)
	return news
}

// SortWorstFirst orders events by kind, then by size, then newest first.
func SortWorstFirst(events []Event) {
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.size(), a.size()), b.Point().Measured.Compare(a.Point().Measured))
	})
}

func (e Event) size() float64 {
	if e.Before == e.After {
		return 0
	}
	return math.Abs(math.Log(e.After / e.Before))
}

// Headline is a short form of Sentence, for a step. Other events are short already.
func (e Event) Headline(metric *report.Metric) string {
	if !e.IsStep() {
		return e.Sentence(metric)
	}
	return fmt.Sprintf("The %s of %s stepped from %s to %s on %s.",
		metric.Noun(), e.Series.Where(), metric.Unit.Format(e.Before), metric.Unit.Format(e.After), e.Point().Measured.Format(dateLayout))
}

const dateLayout = "2 Jan 2006"

// Sentence tells of an event, and of the runs around it.
func (e Event) Sentence(metric *report.Metric) string {
	where, run := e.Series.Where(), e.Point().Describe()
	if e.Kind == Failing || e.Kind == FailedRun {
		return fmt.Sprintf("Every request to %s failed in %s.", where, run)
	}
	before, after := metric.Unit.Format(e.Before), metric.Unit.Format(e.After)
	change := ""
	if e.Before > 0 && metric.Unit.Name != figure.AsShare.Name {
		change = " (" + figure.Change(e.After/e.Before) + ")"
	}
	if e.IsStep() {
		return fmt.Sprintf("The %s of %s stepped from %s to %s%s, between %s and %s.", metric.Noun(), where, before, after, change, e.Previous.Describe(), run)
	}
	text := fmt.Sprintf("The %s of %s was %s in %s, against a usual %s%s.", metric.Noun(), where, after, run, before, change)
	if e.Kind == Unconfirmed {
		return text + " It takes three runs to confirm a step."
	}
	return text
}

// Describe names a run in a sentence.
func (r *Run) Describe() string {
	text := "“" + r.Name + "” of " + r.Measured.Format(dateLayout)
	if r.Commit != "" {
		text += " (commit " + r.ShortCommit() + ")"
	}
	return text
}

// ShortCommit is enough of its commit to find that by.
func (r *Run) ShortCommit() string {
	const enough = 12
	commit := []rune(r.Commit)
	return string(commit[:min(len(commit), enough)])
}
