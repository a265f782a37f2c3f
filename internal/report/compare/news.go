package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/figure"
)

// Kind is what there is to say of a group. A reviewer needs the kinds in this order.
type Kind int

// The kinds of news. InDoubt and Steady are told only where there is no other.
const (
	BeganToFail Kind = iota
	Missing
	UnlikeWork
	Slowed
	MaybeSlowed // by much, but within the interval's doubt
	FewBeganToFail
	Cured
	Improved
	InDoubt
	NotCompared
	Steady
)

const (
	// largeChange is worth a headline even in doubt.
	largeChange = 0.1
	// fewFailures is the share under which new failures rank below a slowdown.
	fewFailures = 0.01
)

func (g *Group) kind() Kind {
	base, head := g.Comparison.Base, g.Comparison.Head
	beganToFail := base.Failed == 0 && head.Failed > 0
	switch {
	case g.Outcome == Failing, beganToFail && head.FailureRate >= fewFailures:
		return BeganToFail
	case g.Comparison.HasUnlikeWork():
		return UnlikeWork
	case g.Outcome == Slower:
		return Slowed
	case g.Outcome == Unclear && *g.LatencyRatio >= 1+largeChange:
		return MaybeSlowed
	case beganToFail, g.failsSomewhatMore():
		return FewBeganToFail
	case g.isCured():
		return Cured
	case g.Outcome == Unknown:
		return NotCompared
	case g.Outcome == Faster:
		return Improved
	case g.Outcome == Unclear:
		return InDoubt
	}
	return Steady
}

// failsSomewhatMore reports whether failures have doubled, and risen by a point.
func (g *Group) failsSomewhatMore() bool {
	before, after := g.Comparison.Base.FailureRate, g.Comparison.Head.FailureRate
	return after >= 2*before && after >= before+fewFailures
}

func (g *Group) isCured() bool {
	base, head := g.Comparison.Base, g.Comparison.Head
	return failsMore(base, head) || (base.FailureRate >= fewFailures && head.Failed == 0 && head.Completed > 0)
}

// size orders the groups of one kind.
func (g *Group) size() float64 {
	if kind := g.kind(); kind == BeganToFail || kind == FewBeganToFail || kind == Cured {
		return math.Abs(g.Comparison.Head.FailureRate - g.Comparison.Base.FailureRate)
	}
	return math.Abs(*cmp.Or(g.LatencyRatio, new(1.0)) - 1)
}

// newsItem is the largest case of one kind. Missing groups have no Group.
type newsItem struct {
	kind  Kind
	group *Group
	text  string
}

// findNews gives an item for each kind that occurs, worst first.
func (r *Result) findNews() []newsItem {
	var news []newsItem
	for _, g := range r.Ranked() {
		if kind := g.kind(); len(news) == 0 || kind != news[len(news)-1].kind {
			news = append(news, newsItem{kind, g, r.sentence(g, kind)})
		}
	}
	if len(r.OnlyBase) > 0 {
		text := "The head lacks " + nameIn(r.Base, r.OnlyBase[0])
		if more := len(r.OnlyBase) - 1; more > 0 {
			text += " and " + figure.Plural(more, "other group")
		}
		news = append(news, newsItem{kind: Missing, text: text + ", which the base has."})
	}
	slices.SortStableFunc(news, func(a, b newsItem) int { return cmp.Compare(a.kind, b.kind) })
	return news
}

func (r *Result) sentence(g *Group, kind Kind) string {
	c, name := &g.Comparison, r.Name(g.Key)
	switch kind {
	case BeganToFail, FewBeganToFail:
		return fmt.Sprintf("%s now fails %s of its requests, up from %s.", name, figure.Percent(c.Head.FailureRate), figure.Percent(c.Base.FailureRate))
	case Cured:
		if c.Head.Failed == 0 {
			return fmt.Sprintf("%s no longer fails: it failed %s of its requests in the base.", name, figure.Percent(c.Base.FailureRate))
		}
		return fmt.Sprintf("%s now fails %s of its requests, down from %s.", name, figure.Percent(c.Head.FailureRate), figure.Percent(c.Base.FailureRate))
	case UnlikeWork:
		return fmt.Sprintf("%s did different work in the head, so its times cannot be compared: %s.", name, c.WorkDifferences())
	case NotCompared:
		if c.Head.AllFailed() {
			return fmt.Sprintf("Every request to %s fails, in the head as in the base.", name)
		}
		return fmt.Sprintf("%s cannot be compared: it has no %s on one side, or on both.", name, r.Metric().Noun())
	case Steady:
		return fmt.Sprintf("No group's %s changed by as much as 1%%.", r.Metric().Noun())
	}
	return r.changeSentence(g)
}

// changeSentence tells how the figure of a group that has a ratio moved.
func (r *Result) changeSentence(g *Group) string {
	c, name, metric := &g.Comparison, r.Name(g.Key), r.Metric()
	base, head := r.Values(g)
	move := fmt.Sprintf("from %s to %s", base, head)
	in := ""
	if !metric.IsDefault() {
		in = " in " + metric.Noun()
	}
	ratio := *g.LatencyRatio
	direction := Slower
	if ratio < 1 {
		direction = Faster
	}
	switch {
	case g.RatioLow == nil:
		return fmt.Sprintf("%s went %s (%s in %s), with no interval to tell that from chance.", name, move, figure.Change(ratio), metric.Cost())
	case *g.RatioLow > 1 || *g.RatioHigh < 1:
		return fmt.Sprintf("%s got %s %s%s, %s (%s).", name, figure.Percent(math.Abs(ratio-1)), direction, in, move, c.Interval())
	case ratio >= 1+largeChange:
		return fmt.Sprintf("%s may have got %s slower%s, %s, but that is in doubt (%s).", name, figure.Percent(ratio-1), in, move, c.Interval())
	}
	return fmt.Sprintf("No change%s is certain. The largest is %s, %s: %s (%s).", in, name, move, figure.Change(ratio), c.Interval())
}
