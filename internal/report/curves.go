package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

// sweepLengthsWithin is how far the mean lengths of one curve's points may differ.
// A sweep often sends more prompts of its data set at a higher load, which moves their mean.
const sweepLengthsWithin = 0.35

// Curve is one deployment and work at several loads.
type Curve struct {
	Deployment string `json:"deployment"`
	// Work names what the points have in common.
	Work   string       `json:"work"`
	Points []CurvePoint `json:"points"`
	// CapacityQPS is the highest throughput that met the bound. The true capacity lies between it and
	// MissedQPS, that of the next load, which missed the bound. MissedQPS is null if no higher load missed it.
	CapacityQPS *float64 `json:"capacity_qps"`
	MissedQPS   *float64 `json:"missed_qps"`

	met, missed *CurvePoint
}

// CurvePoint is one group of a curve.
type CurvePoint struct {
	Scenario string     `json:"scenario"`
	Load     StatedLoad `json:"load"`
	QPS      *float64   `json:"qps"`
	MeetsSLO *bool      `json:"meets_slo"`

	Group *Group `json:"-"`
}

// addCurves also keeps a work that ran at one load as a curve of one point, for the gate.
func (r *Report) addCurves() {
	r.Curves = []Curve{}
	for _, host := range r.Deployments {
		works := splitByWork(host.groups)
		inFamily := map[string]int{}
		for _, groups := range works {
			inFamily[groups[0].facts.Family]++
		}
		for _, groups := range works {
			if r.Options.Scenario != "" && !slices.ContainsFunc(groups, func(g *Group) bool { return g.Scenario == r.Options.Scenario }) {
				continue
			}
			curve := r.newCurve(groups, inFamily[groups[0].facts.Family] > 1)
			r.everyWork = append(r.everyWork, curve)
			if len(groups) > 1 {
				r.Curves = append(r.Curves, curve)
			}
		}
	}
}

// splitByWork divides one deployment's groups into those that did the same work at different stated loads.
// They must share a family, or else have the same known lengths, as low.json and high.json may.
func splitByWork(groups []*Group) []side {
	var works []side
	for _, family := range splitGroups(groups, func(g *Group) string { return g.facts.Family }) {
		first := len(works)
		for _, g := range family {
			at := slices.IndexFunc(works[first:], func(work side) bool { return work.takes(g, sweepLengthsWithin) })
			if at < 0 {
				works = append(works, side{g})
			} else {
				works[first+at] = append(works[first+at], g)
			}
		}
	}
	var joined []side
	loneWith := map[string]int{} // by the work's description
	for _, work := range works {
		g := work[0]
		known := DescribeWork(g.facts.Work)
		at, isThere := loneWith[known]
		switch {
		case len(work) > 1 || g.facts.Work.OutputTokens == 0:
		case isThere && joined[at].takes(g, 0):
			joined[at] = append(joined[at], g)
			continue
		default:
			loneWith[known] = len(joined)
		}
		joined = append(joined, work)
	}
	return joined
}

// takes reports whether a group has the same work as these, at a load that they lack.
func (s side) takes(g *Group, lengthsWithin float64) bool {
	hasLoad := slices.ContainsFunc(s, func(other *Group) bool { return other.facts.Demand.Equal(g.facts.Demand) })
	return g.facts.Demand.Stated && s[0].facts.Demand.Stated && !hasLoad && s[0].facts.Work.LikeWithin(g.facts.Work, lengthsWithin)
}

// newCurve is told whether its family has other kinds of work on that deployment.
func (r *Report) newCurve(groups side, isOneOfSeveral bool) Curve {
	sortByLoad(groups)
	first := groups[0]
	curve := Curve{Deployment: first.Deployment, Work: cmp.Or(first.facts.Family, first.Name)}
	switch {
	case len(groups) == 1:
		curve.Work = first.Title
	case first.facts.Family != groups[1].facts.Family:
		curve.Work = DescribeWork(first.facts.Work)
	case isOneOfSeveral:
		curve.Work = Describe(curve.Work, facts.Conditions{Work: first.facts.Work})
	}
	for _, g := range groups {
		curve.Points = append(curve.Points, CurvePoint{Scenario: g.Scenario, Load: g.StatedLoad, QPS: g.Throughput(), MeetsSLO: meets(r.Bounds, g), Group: g})
	}
	for i := range curve.Points {
		point := &curve.Points[i]
		switch {
		case point.MeetsSLO == nil:
		case *point.MeetsSLO && point.QPS != nil && (curve.met == nil || *point.QPS > *curve.met.QPS):
			curve.met, curve.missed = point, nil
		case !*point.MeetsSLO && curve.missed == nil:
			curve.missed = point
		}
	}
	if curve.met != nil {
		curve.CapacityQPS = curve.met.QPS
	}
	if curve.missed != nil {
		curve.MissedQPS = curve.missed.QPS
	}
	return curve
}

func orUnlimited(x *float64) float64 { return *cmp.Or(x, new(math.Inf(1))) }

func byConcurrency(a, b *Group) int {
	return cmp.Compare(orUnlimited(a.StatedLoad.Concurrency), orUnlimited(b.StatedLoad.Concurrency))
}

func byRate(a, b *Group) int {
	return cmp.Compare(orUnlimited(a.StatedLoad.Rate), orUnlimited(b.StatedLoad.Rate))
}

// sortByLoad goes by the stated load. Where a sweep mixes concurrencies with rates, it goes by the requests that were in flight.
func sortByLoad(groups side) {
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Or(byConcurrency(a, b), byRate(a, b)) })
	if slices.IsSortedFunc(groups, byRate) {
		return
	}
	inFlight := func(g *Group) float64 { return orUnlimited(g.Throughput()) * orUnlimited(g.LatencyMeanS) }
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(inFlight(a), inFlight(b)) })
}

// anyMet reports whether some point met the bound, and whether that is known of all.
func (c Curve) anyMet() (met, isKnown bool) {
	isKnown = true
	for _, point := range c.Points {
		met = met || (point.MeetsSLO != nil && *point.MeetsSLO)
		isKnown = isKnown && point.MeetsSLO != nil
	}
	return met, met || isKnown
}

// Capacity says between which measured points the capacity lies.
func (c Curve) Capacity() string {
	at := func(point *CurvePoint) string {
		text := figure.Or(point.QPS, figure.Number) + " requests/s"
		if load := point.Group.facts.Demand; load.Stated {
			text += " (at " + load.String() + ")"
		}
		return text
	}
	met, isKnown := c.anyMet()
	switch {
	case !isKnown:
		return "unknown, since a figure of the bound was not recorded"
	case !met:
		return "below its lowest load, " + at(&c.Points[0]) + ", which missed the bound"
	case c.met == nil:
		return "unknown, since its throughput was not recorded"
	case c.missed == nil:
		return "at least " + at(c.met) + "; no higher load was seen to miss the bound"
	case c.MissedQPS == nil || *c.MissedQPS <= *c.CapacityQPS:
		return "about " + at(c.met) + "; a higher load missed the bound and got no more done"
	}
	return fmt.Sprintf("between %s, which met the bound, and %s, which missed it", at(c.met), at(c.missed))
}

// capacityVerdict answers for the work of the worst comparison, or else the first. The baseline comes last.
func (r *Report) capacityVerdict(worst *Comparison) (headline string, details []string) {
	const mostNamed = 5
	curves := r.Curves
	if len(curves) == 0 {
		curves = r.everyWork
	}
	hasWorst := func(c Curve) bool {
		return worst != nil && slices.ContainsFunc(c.Points, func(p CurvePoint) bool { return p.Group == worst.Head })
	}
	leading := curves[max(0, slices.IndexFunc(curves, hasWorst))]
	named := []Curve{leading}
	for _, c := range curves {
		base := c.Points[0].Group
		// A capacity holds for its own deployment whatever model that serves, so only the lengths must agree.
		lengths := base.facts.Work
		lengths.Model = ""
		isLike := base.facts.Family == leading.Points[0].Group.facts.Family && lengths.LikeWithin(leading.Points[0].Group.facts.Work, sweepLengthsWithin)
		if c.Deployment != leading.Deployment && isLike && len(named) < mostNamed {
			named = append(named, c)
		}
	}
	var clauses []string
	for _, c := range named {
		clauses = append(clauses, r.capacityClause(c, len(clauses) == 0 || named[0].met == nil))
		details = append(details, fmt.Sprintf("The capacity of %s is %s.", r.Short(c.Deployment), c.Capacity()))
	}
	headline = strings.Join(clauses, ", ") + "."
	if len(named) < len(curves) {
		headline = "On " + leading.Work + ", " + headline
	}
	return headline, details
}

func (r *Report) capacityClause(c Curve, isInFull bool) string {
	name := r.Short(c.Deployment)
	met, isKnown := c.anyMet()
	switch {
	case !isKnown || (met && c.met == nil):
		return name + " cannot be judged against your bound"
	case !met:
		return name + " meets your bound at no load that was run"
	case isInFull:
		return fmt.Sprintf("%s serves %s requests/s within your bound", name, figure.Number(*c.CapacityQPS))
	}
	return name + " " + figure.Number(*c.CapacityQPS)
}
