package report

import (
	"fmt"
	"math"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// WorkDifferences is a clause, or "" if the two sides did like work.
func (c *Comparison) WorkDifferences() string {
	base, head := c.Base.facts.Work, c.Head.facts.Work
	var differences []string
	if head.ModelDiffers(base) {
		differences = append(differences, fmt.Sprintf("the model is %s against %s", head.Model, base.Model))
	}
	length := func(what string, is, was float64) {
		if facts.LengthsDiffer(is, was, facts.SameLengthWithin) {
			differences = append(differences, fmt.Sprintf("%s average %s tokens against %s", what, figure.Count(int(math.Round(is))), figure.Count(int(math.Round(was)))))
		}
	}
	length("prompts", head.InputTokens, base.InputTokens)
	length("answers", head.OutputTokens, base.OutputTokens)
	return strings.Join(differences, ", and ")
}

func (rules caveatRules) unlikeWork() string {
	differences := rules.WorkDifferences()
	if differences == "" {
		return ""
	}
	return fmt.Sprintf("The work of %s is not that of %s: %s.", rules.name(rules.Head), rules.name(rules.Base), differences)
}

func (rules caveatRules) unlikeLoad() string {
	base, head := rules.Base.facts.Demand, rules.Head.facts.Demand
	if !base.Stated || !head.Stated || base.Equal(head) {
		return ""
	}
	return fmt.Sprintf("The load of %s was %s, and that of %s %s. Run both at one load to see what else differs.", rules.name(rules.Head), head, rules.name(rules.Base), base)
}

func (rules caveatRules) notConcurrent(g *Group) string {
	const enoughOverlap = 0.5
	if g.facts.Together == nil || *g.facts.Together >= enoughOverlap {
		return ""
	}
	how := "ran one after another"
	if *g.facts.Together > 0 {
		how = "overlapped for only " + figure.Percent(*g.facts.Together) + " of the time that they could have"
	}
	return fmt.Sprintf("The instances of %s %s, so this does not show what they cost each other. Start their clients together.", rules.name(g), how)
}

// farFewerCompleted notices a side that completed far fewer requests, where the tool does not say that the rest failed.
func (rules caveatRules) farFewerCompleted() string {
	const farFewer = 0.8
	fewer, more := rules.Head, rules.Base
	if fewer.completedInARun() > more.completedInARun() {
		fewer, more = more, fewer
	}
	if !fewer.facts.FailuresUnknown || fewer.Completed == 0 || fewer.completedInARun() >= farFewer*more.completedInARun() {
		return ""
	}
	return fmt.Sprintf("A run of %s completed %s requests, and one of %s %s. The tool does not count failures, so the rest may have failed; save its details to tell.",
		rules.name(fewer), figure.Count(int(fewer.completedInARun())), rules.name(more), figure.Count(int(more.completedInARun())))
}

// completedInARun is the successes of one instance in one repeat.
func (g *Group) completedInARun() float64 {
	return float64(g.Completed) / float64(max(1, len(g.Instances))*max(1, len(g.repeats)))
}

func (rules caveatRules) worseTail() string {
	tail := rules.worstTail()
	if tail == nil {
		return ""
	}
	return fmt.Sprintf("The %s of %s is %s, up from %s, which the mean hides. Compare on %s to judge it.",
		tail.Noun(), rules.name(rules.Head), tail.Show(rules.Head), tail.Show(rules.Base), tail.Key)
}

// worstTail is the tail that grew most, if it grew much more than the mean, and else nil.
func (c *Comparison) worstTail() *Metric {
	const (
		muchWorse      = 2
		beyondTheMean  = 1.5
		noticeable     = 0.01 // seconds
		enoughRequests = 20   // with fewer, a p99 is the one slowest request
	)
	if c.LatencyRatio == nil || min(c.Base.Completed, c.Head.Completed) < enoughRequests {
		return nil
	}
	var tail *Metric
	worst := max(muchWorse, *c.LatencyRatio*beyondTheMean)
	for _, m := range MetricsFor(Tail) {
		was, is := m.Value(c.Base), m.Value(c.Head)
		if ratio := stats.Divide(is, was); ratio != nil && *ratio >= worst && *is-*was >= noticeable {
			tail = m
			worst = *ratio
		}
	}
	return tail
}

// RulesOutComparing reports whether the caveat means that the ratio says nothing.
func (c Caveat) RulesOutComparing() bool { return c.Kind == kindDifferentWork }

// HasUnlikeWork reports whether the two sides did work that cannot be compared.
func (c *Comparison) HasUnlikeWork() bool { return c.Has(kindDifferentWork) }
