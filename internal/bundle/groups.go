package bundle

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"stallwatch/internal/bundle/read/results"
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

func (a *analysis) addRequests(parts []*part, options Options) error {
	a.Warmup = count(parts, results.Warmup)
	groups := slices.DeleteFunc(partition(parts, byOwner), onlyWarmup)
	if most := cmp.Or(options.MaxGroups, maxGroups); len(groups) > most {
		return limit.Exceeded(fmt.Sprintf("its rows have %s pairs of deployment and scenario, more", figure.Count(len(groups))), figure.Count(most), "--max-groups")
	}
	deployments := slices.DeleteFunc(partition(parts, byDeployment), onlyWarmup)
	a.Groups, a.Deployments = make([]facts.Group, len(groups)), make([]facts.Deployment, len(deployments))

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		workers.Go(func() error { a.Groups[i] = newGroup(group); return nil })
	}
	drawn := make([][]byte, len(deployments))
	for i, deployment := range deployments {
		workers.Go(func() (err error) {
			a.Deployments[i] = newDeployment(deployment)
			if options.Attachments {
				drawn[i], err = facts.Pack(newTimeline(deployment))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	for i, d := range a.Deployments {
		if options.Attachments {
			a.Attachments[facts.TimelineName(d.Name)] = drawn[i]
		}
	}
	for i, g := range a.Groups {
		if g.Activity != nil && g.Activity.Completed < g.Completed {
			groups[i][0].file.warn("%d of the %d successes of %s on %s have no times; wall time and throughput describe the others",
				g.Completed-g.Activity.Completed, g.Completed, g.Deployment, g.Scenario)
		}
	}
	slices.SortFunc(a.Groups, func(x, y facts.Group) int { return facts.CompareOwners(x.Owner, y.Owner) })
	slices.SortFunc(a.Deployments, func(x, y facts.Deployment) int { return cmp.Compare(x.Name, y.Name) })
	return nil
}

func onlyWarmup(parts []*part) bool {
	return counts(parts) == facts.Tally{} && !slices.ContainsFunc(parts, (*part).uncounted)
}

func newDeployment(parts []*part) facts.Deployment {
	instances := namedInstances(parts)
	d := facts.Deployment{Name: parts[0].owner.Deployment, Tally: tally(parts), Instances: len(instances), ByInstance: map[string]facts.Tally{}}
	for _, of := range instances[:min(len(instances), maxInstances)] {
		d.ByInstance[of[0].instance] = tally(of)
	}
	return d
}

func namedInstances(parts []*part) [][]*part {
	return slices.DeleteFunc(partition(parts, byInstance), func(of []*part) bool { return of[0].instance == "" || onlyWarmup(of) })
}

func newGroup(parts []*part) facts.Group {
	g := facts.Group{
		Owner: parts[0].owner, Tally: tally(parts), Warmup: count(parts, results.Warmup),
		Latency: latencyOf(parts), FromTools: fromTools(parts),
		InferenceMean: mean(values(parts, results.Succeeded, func(r results.Request) float64 { return r.Inference })),
		GapMean:       mean(values(parts, results.Succeeded, func(r results.Request) float64 { return r.Latency - r.Inference })),
		Runs:          extremeRuns(parts),
	}
	if failures := stats.Summarise(values(parts, results.Failed, latency)); failures != nil {
		g.FailedAfter = &failures.P50
	}
	if instances := namedInstances(parts); len(instances) <= maxInstances {
		for _, of := range instances {
			g.Instances = append(g.Instances, facts.Instance{Name: of[0].instance, Tally: tally(of), Latency: latencyOf(of), Reported: reported(of)})
		}
		slices.SortFunc(g.Instances, func(x, y facts.Instance) int { return label.Natural(x.Name, y.Name) })
	}
	if !g.SummaryOnly {
		g.First, g.Later = opening(parts)
	}
	return g
}

// latencyOf is nil where there is no row of a success, or the rows are only a part of the requests.
func latencyOf(parts []*part) *stats.Summary {
	if slices.ContainsFunc(parts, (*part).summaryOnly) {
		return nil
	}
	return stats.Summarise(values(parts, results.Succeeded, latency))
}

func latency(r results.Request) float64 { return r.Latency }

// values gathers a figure from the requests that have it.
func values(parts []*part, outcome results.Outcome, figure func(results.Request) float64) []float64 {
	all := make([]float64, 0, count(parts, outcome))
	each(parts, func(r results.Request) {
		if value := figure(r); !math.IsNaN(value) {
			all = append(all, value)
		}
	}, outcome)
	return all
}

func mean(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(stats.Mean(values))
}

func tally(parts []*part) facts.Tally {
	t := counts(parts)
	all := spans(parts, results.Succeeded, results.Failed)
	if len(all) == 0 {
		return t
	}
	t.Activity = &facts.Activity{}
	for _, span := range all {
		t.Activity.Busy += span.End - span.Start
	}
	t.Activity.Active = stats.Union(all).Length()
	first, last := math.Inf(1), math.Inf(-1)
	each(parts, func(r results.Request) {
		if r.Timed() {
			t.Activity.Completed++
			first, last = min(first, r.Start), max(last, r.End)
		}
	}, results.Succeeded)
	t.Activity.Wall = max(0, last-first)
	return t
}

// extremeRuns returns the files with the lowest and the highest mean. Files of
// one request show only the spread between requests, so they are no runs.
func extremeRuns(parts []*part) []facts.Run {
	files := partition(parts, byFile)
	// The files of a benchmark tool in one group are instances, not repeats.
	if len(files) < 2 || parts[0].run != nil {
		return nil
	}
	var runs []facts.Run
	for _, of := range files {
		if moments := stats.MomentsOf(values(of, results.Succeeded, latency)); moments.N > 1 {
			runs = append(runs, facts.Run{Path: of[0].file.Path, Latency: moments})
		}
	}
	if len(runs) < 2 {
		return nil
	}
	byMean := func(x, y facts.Run) int { return cmp.Compare(x.Latency.Mean, y.Latency.Mean) }
	return []facts.Run{slices.MinFunc(runs, byMean), slices.MaxFunc(runs, byMean)}
}
