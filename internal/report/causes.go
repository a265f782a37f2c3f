package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// CauseKind is a part of a request's latency.
type CauseKind string

// The causes. Inference stands for the four after it where there are no traces to divide it by.
const (
	Serving       CauseKind = "serving"
	Inference     CauseKind = "inference"
	Compute       CauseKind = "compute"
	Communication CauseKind = "communication"
	Memory        CauseKind = "memory"
	Host          CauseKind = "host"
)

var causeWords = map[CauseKind]struct{ label, phrase string }{
	Serving:       {"serving", "time outside inference"},
	Inference:     {"inference", "inference"},
	Compute:       {"compute", "compute on the GPU"},
	Communication: {"uncovered communication", "communication that compute does not cover"},
	Memory:        {"uncovered copies", "copies that compute does not cover"},
	Host:          {"GPU idle", "time in which the GPU waits for the host"},
}

// Word is the cause as a reader sees it.
func (k CauseKind) Word() string { return causeWords[k].label }

// Cause is a part of the difference in mean latency.
type Cause struct {
	Cause  CauseKind `json:"cause"`
	AddedS float64   `json:"added_s"`
}

// Traced reports whether the causes come from GPU traces, and so are estimates.
func (c *Comparison) Traced() bool {
	return c.Base.profile != nil && c.Head.profile != nil && c.Added() != nil
}

// causes splits each side's mean latency into parts, and subtracts them.
func causes(base, head *Group) []Cause {
	all := []Cause{}
	if base.Summary == nil || head.Summary == nil {
		return all
	}
	before := base.Summary.Mean
	after := head.Summary.Mean
	if base.ServingGapMeanS != nil && head.ServingGapMeanS != nil {
		before -= *base.ServingGapMeanS
		after -= *head.ServingGapMeanS
		all = append(all, Cause{Serving, *head.ServingGapMeanS - *base.ServingGapMeanS})
	}
	if base.profile == nil || head.profile == nil {
		all = append(all, Cause{Inference, after - before})
	} else {
		for i, kind := range GPUCauses {
			all = append(all, Cause{kind, after*head.profile.shares[i] - before*base.profile.shares[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b Cause) int { return cmp.Compare(b.AddedS, a.AddedS) })
	return all
}

// CauseList is the causes in a line.
func (c *Comparison) CauseList() string {
	var parts []string
	for _, cause := range c.Causes {
		parts = append(parts, cause.Cause.Word()+" "+figure.Added(cause.AddedS))
	}
	return strings.Join(parts, ", ")
}

// mainCause ends the verdict's sentence, unless the evidence is too thin for that.
func (c *Comparison) mainCause() string {
	if len(c.Causes) == 0 {
		return ""
	}
	top, added := c.Causes[0], *c.Added()
	switch {
	case top.Cause == Inference, top.Cause != Serving && c.Has(kindUnrepresentative):
		return ""
	case figure.Seconds(top.AddedS) == figure.Seconds(added):
		return fmt.Sprintf("; about all of the added %s is %s", figure.Seconds(added), causeWords[top.Cause].phrase)
	case top.AddedS > added:
		return fmt.Sprintf("; there is about %s more %s, and less of the rest", figure.Seconds(top.AddedS), strings.Replace(causeWords[top.Cause].phrase, "copies", "time in copies", 1))
	}
	return fmt.Sprintf("; about %s of the added %s is %s", figure.Seconds(top.AddedS), figure.Seconds(added), causeWords[top.Cause].phrase)
}

// shortWindow is the share of a request under which a trace is worth a note.
const shortWindow = 0.1

// causeNotes are the weaknesses of the evidence that are not caveats of the verdict itself.
func (r *Report) causeNotes(c *Comparison) []string {
	notes := []string{}
	for _, g := range []*Group{c.Head, c.Base} {
		name, p := r.Short(g.Deployment), g.profile
		switch {
		case c.Added() == nil:
		case p == nil && (c.Base.profile != nil || c.Head.profile != nil):
			notes = append(notes, fmt.Sprintf("Only one side has a GPU trace. With one of %s too, inference could be divided further.", name))
		case c.Traced():
			if window := p.span / float64(p.devices) / 1e6; window < shortWindow*g.Summary.Mean {
				notes = append(notes, fmt.Sprintf("The traces of %s cover %s, of requests that take %s.", name, figure.Seconds(window), figure.Seconds(g.Summary.Mean)))
			}
			if p.traces[0].Scenario == "" && len(g.host.groups) > 1 {
				notes = append(notes, fmt.Sprintf("The traces of %s name no scenario, and may show another.", name))
			}
			notes = append(notes, nonEmpty(p.someEmptySteps())...)
			if graphs := p.graphs(); graphs != "" {
				notes = append(notes, name+": "+graphs)
			}
		}
	}
	return notes
}
