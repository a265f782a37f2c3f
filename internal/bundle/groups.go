package bundle

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/stats"
)

const (
	// maxGroups is twice 50 deployments of 200 scenarios. More means that a label holds a request's id.
	maxGroups = 20_000
	// maxInstances is how many instances of one group get figures of their own.
	maxInstances = 256
)

// addRequests computes the groups, the deployments and their timelines, on all cores.
func (a *analysis) addRequests(sets []*requestSet, options Options) error {
	a.Warmup = countRows(sets, parsed.Warmup)
	groups := slices.DeleteFunc(partition(sets, byOwner), onlyWarmup)
	if most := cmp.Or(options.MaxGroups, maxGroups); len(groups) > most {
		what := fmt.Sprintf("its rows have %s pairs of deployment and scenario, more", figure.Count(len(groups)))
		return limit.Exceeded(what, figure.Count(most), "--max-groups")
	}
	deployments := slices.DeleteFunc(partition(sets, byDeployment), onlyWarmup)
	a.Groups = make([]facts.Group, len(groups))
	a.Deployments = make([]facts.Deployment, len(deployments))
	timelines := make([][]byte, len(deployments))

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		workers.Go(func() error {
			a.Groups[i] = newGroup(group)
			return nil
		})
	}
	for i, deployment := range deployments {
		workers.Go(func() (err error) {
			a.Deployments[i] = newDeployment(deployment)
			if options.Attachments {
				timelines[i], err = facts.Pack(newTimeline(deployment))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}

	if options.Attachments {
		for i, d := range a.Deployments {
			a.Attachments[facts.TimelineName(d.Name)] = timelines[i]
		}
	}
	for i, g := range a.Groups {
		if g.Activity != nil && g.Activity.Completed < g.Completed {
			groups[i][0].file.Warn("%d of the %d successes of %s on %s have no times; wall time and throughput describe the others",
				g.Completed-g.Activity.Completed, g.Completed, g.Deployment, g.Scenario)
		}
	}
	slices.SortFunc(a.Groups, func(x, y facts.Group) int { return facts.CompareOwners(x.Owner, y.Owner) })
	slices.SortFunc(a.Deployments, func(x, y facts.Deployment) int { return cmp.Compare(x.Name, y.Name) })
	return nil
}

// onlyWarmup reports whether the sets have no request that counts.
func onlyWarmup(sets []*requestSet) bool {
	return countRequests(sets) == facts.Tally{} && !slices.ContainsFunc(sets, (*requestSet).isUncounted)
}

func newDeployment(sets []*requestSet) facts.Deployment {
	instances := namedInstances(sets)
	d := facts.Deployment{Name: sets[0].owner.Deployment, Tally: tally(sets), Instances: len(instances), ByInstance: map[string]facts.Tally{}}
	for _, instance := range instances[:min(len(instances), maxInstances)] {
		d.ByInstance[instance[0].instance] = tally(instance)
	}
	return d
}

// namedInstances splits sets by instance, and leaves out those with no name or no request that counts.
func namedInstances(sets []*requestSet) [][]*requestSet {
	return slices.DeleteFunc(partition(sets, byInstance), func(instance []*requestSet) bool {
		return instance[0].instance == "" || onlyWarmup(instance)
	})
}

func newGroup(sets []*requestSet) facts.Group {
	g := newRun(sets)
	g.Owner = sets[0].owner
	g.Name = sets[0].name
	g.Family = sets[0].family
	g.Conditions = facts.Conditions{Demand: sets[0].conditions.Demand, Work: meanWork(sets)}
	g.Runs = fastestAndSlowestRun(sets)
	if repeats := splitRepeats(sets); len(repeats) > 1 {
		addRepeats(&g, repeats)
	}
	if failures := stats.Summarise(values(sets, parsed.Failed, latency)); failures != nil {
		g.FailedAfter = &failures.P50
	}
	if instances := namedInstances(sets); len(instances) <= maxInstances {
		for _, instance := range instances {
			g.Instances = append(g.Instances, newInstance(instance))
		}
		slices.SortFunc(g.Instances, func(x, y facts.Instance) int { return label.Natural(x.Name, y.Name) })
	}
	if !g.SummaryOnly {
		g.First, g.Later = splitColdStarts(sets)
	}
	return g
}

// newRun has the figures that a group and each of its repeats have in common.
func newRun(sets []*requestSet) facts.Group {
	g := facts.Group{
		Path:          sets[0].file.Path,
		Tally:         tally(sets),
		Warmup:        countRows(sets, parsed.Warmup),
		Latency:       latencyOf(sets),
		InferenceMean: meanOrNil(values(sets, parsed.Succeeded, inference)),
		GapMean:       meanOrNil(values(sets, parsed.Succeeded, servingGap)),
		Together:      together(sets),
	}
	g.FromTools = fromTools(sets, g.Together)
	return g
}

// meanWork weighs each set's lengths by its successes.
func meanWork(sets []*requestSet) facts.Work {
	var work facts.Work
	for _, set := range sets {
		work.Model = cmp.Or(work.Model, set.conditions.Work.Model)
	}
	work.InputTokens = weightedMean(sets, func(set *requestSet) float64 { return set.conditions.Work.InputTokens })
	work.OutputTokens = weightedMean(sets, func(set *requestSet) float64 { return set.conditions.Work.OutputTokens })
	return work
}

// weightedMean is over the sets whose figure is not 0, by their successes. It is 0 if there are none.
func weightedMean(sets []*requestSet, figure func(*requestSet) float64) float64 {
	var sum, weights float64
	for _, set := range sets {
		if value := figure(set); value > 0 {
			weight := float64(max(1, countRequests(set.alone()).Completed))
			sum += weight * value
			weights += weight
		}
	}
	return sum / max(1, weights)
}

func newInstance(sets []*requestSet) facts.Instance {
	return facts.Instance{Name: sets[0].instance, Tally: tally(sets), Latency: latencyOf(sets), Reported: reportedLatency(sets)}
}

// latencyOf is nil where there is no row of a success, or the rows are only some of the requests.
func latencyOf(sets []*requestSet) *stats.Summary {
	if slices.ContainsFunc(sets, (*requestSet).isSummaryOnly) {
		return nil
	}
	return stats.Summarise(values(sets, parsed.Succeeded, latency))
}

func meanOrNil(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(stats.Mean(values))
}

// tally counts the requests, and measures how they lay in time. The pauses between repeats are no part of the wall time.
func tally(sets []*requestSet) facts.Tally {
	t := tallyOfOneRun(sets)
	repeats := partition(sets, byRepeat)
	if t.Activity == nil || len(repeats) == 1 {
		return t
	}
	var wall, active float64
	for _, repeat := range repeats {
		if activity := tallyOfOneRun(repeat).Activity; activity != nil {
			wall += activity.Wall
			active += activity.Active
		}
	}
	t.Activity.Wall = min(t.Activity.Wall, wall)
	// A clock that starts with its host may give two repeats the same times.
	if sets[0].run != nil && sets[0].run.Monotonic {
		t.Activity.Wall = wall
		t.Activity.Active = active
	}
	return t
}

func tallyOfOneRun(sets []*requestSet) facts.Tally {
	t := countRequests(sets)
	all := spans(sets, parsed.Succeeded, parsed.Failed)
	if len(all) == 0 {
		return t
	}
	t.Activity = &facts.Activity{}
	for _, span := range all {
		t.Activity.Busy += span.End - span.Start
	}
	if slices.ContainsFunc(sets, (*requestSet).isKeptBusy) {
		t.Activity.Active = meanActiveTime(sets)
	} else {
		t.Activity.Active = stats.Union(all).Length()
	}
	first, last := math.Inf(1), math.Inf(-1)
	eachRow(sets, func(r parsed.Request) {
		if r.Timed() {
			t.Activity.Completed++
			first = min(first, r.Start)
			last = max(last, r.End)
		}
	}, parsed.Succeeded)
	t.Activity.Wall = max(0, last-first)
	return t
}

// meanActiveTime is that of the instances. Where all were kept busy, their measured requests begin and end up to a request apart.
// The union would count those ends as times in which only some worked, and understate the throughput.
func meanActiveTime(sets []*requestSet) float64 {
	var times []float64
	for _, instance := range partition(sets, byInstance) {
		if timed := spans(instance, parsed.Succeeded, parsed.Failed); len(timed) > 0 {
			times = append(times, stats.Union(timed).Length())
		}
	}
	return stats.Mean(times)
}
