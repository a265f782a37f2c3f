package report

import (
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

// Load is the counts and throughput of a host, a group or an instance.
type Load struct {
	Completed   int      `json:"completed"`
	Failed      int      `json:"failed"`
	FailureRate float64  `json:"failure_rate"`
	ActiveS     *float64 `json:"active_s"`
	ActiveQPS   *float64 `json:"active_qps"`
	Concurrency *float64 `json:"concurrency"`
}

func newLoad(t facts.Tally) Load {
	load := Load{Completed: t.Completed, Failed: t.Failed, FailureRate: float64(t.Failed) / float64(max(1, t.Completed+t.Failed))}
	if a := t.Activity; a != nil {
		load.ActiveS, load.Concurrency = &a.Active, stats.Finite(a.Busy/a.Active)
		if a.Completed > 0 {
			load.ActiveQPS = stats.Finite(float64(a.Completed) / a.Active)
		}
	}
	return load
}

// Latency describes successful requests.
type Latency struct {
	LatencyMeanS *float64 `json:"latency_mean_s"`
	LatencyP50S  *float64 `json:"latency_p50_s"`
	LatencyP95S  *float64 `json:"latency_p95_s"`
	LatencyP99S  *float64 `json:"latency_p99_s"`
	// Summary has the other percentiles and the variance. It is nil without a success.
	Summary *stats.Summary `json:"-"`
}

func newLatency(s *stats.Summary) Latency {
	if s == nil {
		return Latency{}
	}
	return Latency{&s.Mean, &s.P50, &s.P95, &s.P99, s}
}

// Deployment is a whole host, over all its scenarios.
type Deployment struct {
	Deployment string `json:"deployment"`
	Short      string `json:"short_name"`
	Instances  *int   `json:"instances"`
	Load
	// Mixed says that it served several scenarios at the same time.
	Mixed bool `json:"mixed"`
	// ThroughputRatio is how long the baselines would take for this host's requests,
	// over how long it took. Unlike ActiveQPS, it is fair to hosts with different mixes.
	ThroughputRatio *float64 `json:"throughput_ratio"`

	baselineSeconds float64
	unsplitStages   bool
	byInstance      map[string]facts.Tally
	groups          []*Group
}

// Group is one scenario on one deployment.
type Group struct {
	Deployment string `json:"deployment"`
	Scenario   string `json:"scenario"`
	Load
	Warmup int `json:"warmup"`
	Latency
	InferenceMeanS  *float64   `json:"inference_mean_s"`
	ServingGapMeanS *float64   `json:"serving_gap_mean_s"`
	MachineWallS    *float64   `json:"machine_wall_s"`
	MachineQPS      *float64   `json:"machine_qps"`
	IsBaseline      bool       `json:"is_baseline"`
	Instances       []Instance `json:"instances"`

	facts  *facts.Group
	host   *Deployment
	base   *Group // the baseline of its scenario
	stages []Stage
	// profile is its GPU traces, and underLoad its telemetry. Either may be nil.
	profile   *profile
	underLoad *facts.Readings
}

// Instance is one instance's part of a group.
type Instance struct {
	Instance string `json:"instance"`
	Load
	Latency
}

func (r *Report) addGroups(f *facts.Facts) {
	r.Deployments, r.Groups, r.Scenarios = make([]Deployment, len(f.Deployments)), []Group{}, []string{}
	hosts := map[string]*Deployment{}
	for i, d := range f.Deployments {
		r.Deployments[i] = Deployment{Deployment: d.Name, Short: r.Short(d.Name), Load: newLoad(d.Tally), byInstance: d.ByInstance}
		if d.Instances > 0 {
			r.Deployments[i].Instances = &d.Instances
		}
		hosts[d.Name] = &r.Deployments[i]
	}
	active := map[*Deployment]float64{}
	for i := range f.Groups {
		g := newGroup(&f.Groups[i], hosts[f.Groups[i].Deployment])
		r.Groups, r.Scenarios = append(r.Groups, g), append(r.Scenarios, g.Scenario)
		r.Completed, r.Failed = r.Completed+g.Completed, r.Failed+g.Failed
		if g.ActiveS != nil {
			active[g.host] += *g.ActiveS
			g.host.Mixed = active[g.host] > mixedOverlap**g.host.ActiveS
		}
	}
	r.RequestsRecorded = r.Completed + r.Failed
	slices.Sort(r.Scenarios)
	r.Scenarios = slices.Compact(r.Scenarios)
}

// mixedOverlap lets the last request of one scenario overlap the first of the next.
const mixedOverlap = 1.05

func newGroup(f *facts.Group, host *Deployment) Group {
	g := Group{
		Deployment: f.Deployment, Scenario: f.Scenario, Load: newLoad(f.Tally), Warmup: f.Warmup, Latency: newLatency(f.Latency),
		InferenceMeanS: f.InferenceMean, ServingGapMeanS: f.GapMean, Instances: []Instance{}, facts: f, host: host,
	}
	if a := f.Activity; a != nil && a.Completed > 0 {
		g.MachineWallS, g.MachineQPS = &a.Wall, stats.Finite(float64(a.Completed)/a.Wall)
	}
	for _, instance := range f.Instances {
		g.Instances = append(g.Instances, Instance{instance.Name, newLoad(instance.Tally), newLatency(instance.Latency)})
	}
	return g
}

// Mixed reports whether the group had only a share of its host.
func (g *Group) Mixed() bool { return g.host.Mixed }
