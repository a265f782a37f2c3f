package report

import (
	"cmp"
	"math"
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
		load.ActiveS = &a.Active
		load.Concurrency = stats.Finite(a.Busy / a.Active)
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
	// Summary has the other percentiles and the variance. It is nil without a mean. Where it comes from
	// a tool's summary, a percentile may be NaN, and N is 0 unless the variance is known.
	Summary *stats.Summary `json:"-"`
}

func newLatency(s *stats.Summary, reported stats.Partial) Latency {
	if s != nil {
		return Latency{&s.Mean, &s.P50, &s.P95, &s.P99, s}
	}
	if reported.Mean != nil {
		nan := math.NaN()
		or := func(x *float64) float64 { return *cmp.Or(x, &nan) }
		s = &stats.Summary{Moments: reported.Moments(), Min: nan, P5: nan, P25: nan, P50: or(reported.P50), P75: nan, P95: or(reported.P95), P99: or(reported.P99), Max: nan}
		s.Mean = *reported.Mean
	}
	return Latency{reported.Mean, reported.P50, reported.P95, reported.P99, s}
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

	unsplitStages bool
	byInstance    map[string]facts.Tally
	groups        []*Group
	// secondsAtBaseline is filled by instanceLoad, by instance.
	secondsAtBaseline map[string]float64
}

// Group is one deployment, work and load.
type Group struct {
	Deployment string `json:"deployment"`
	// Scenario is Name, with a number where that has several loads or kinds of work. Title says which, for people.
	Scenario   string     `json:"scenario"`
	Name       string     `json:"name"`
	Title      string     `json:"title"`
	StatedLoad StatedLoad `json:"load"`
	StatedWork
	Runs []Run `json:"runs"`
	Load
	Warmup int `json:"warmup"`
	Latency
	InferenceMeanS  *float64 `json:"inference_mean_s"`
	ServingGapMeanS *float64 `json:"serving_gap_mean_s"`
	MachineWallS    *float64 `json:"machine_wall_s"`
	MachineQPS      *float64 `json:"machine_qps"`
	// TTFT is the time to the first token, and TPOT that for each later one.
	TTFTMeanS        *float64 `json:"ttft_mean_s"`
	TTFTP50S         *float64 `json:"ttft_p50_s"`
	TTFTP95S         *float64 `json:"ttft_p95_s"`
	TTFTP99S         *float64 `json:"ttft_p99_s"`
	TPOTMeanS        *float64 `json:"tpot_mean_s"`
	TPOTP50S         *float64 `json:"tpot_p50_s"`
	TPOTP95S         *float64 `json:"tpot_p95_s"`
	TPOTP99S         *float64 `json:"tpot_p99_s"`
	OutputTokensPerS *float64 `json:"output_tokens_per_s"`
	ITLP99S          *float64 `json:"itl_p99_s"`
	// ClientQueueMeanS is how long a request waited in its client. The latencies leave it out.
	ClientQueueMeanS *float64 `json:"client_queue_mean_s"`
	// SummaryOnly says that the figures are a benchmark tool's own, for lack of rows.
	SummaryOnly bool `json:"summary_only"`
	IsBaseline  bool `json:"is_baseline"`
	// IsCompared is false for a group that has no counterpart. It is then its own baseline.
	IsCompared bool       `json:"is_compared"`
	Instances  []Instance `json:"instances"`

	facts  *facts.Group
	host   *Deployment
	base   *Group // the baseline of its scenario
	stages []Stage
	// repeats are nil for a group of one run.
	repeats []Group
	// isTiedForBaseline says that only the order of names made it the baseline, or kept it from being that.
	isTiedForBaseline bool
	typical           *typicalLoad // see Group.typicalLoad
	isAgainstEarlier  bool         // its base is the same group of an earlier report
	// profile is its GPU traces, and underLoad its telemetry. Either may be nil.
	profile   *profile
	hostLoad  *hostLoad
	underLoad *facts.Readings
}

// Run is one of the repeats that are pooled in a group.
type Run struct {
	Path         string   `json:"path"`
	Completed    int      `json:"completed"`
	Failed       int      `json:"failed"`
	LatencyMeanS *float64 `json:"latency_mean_s"`
}

// Instance is one instance's part of a group.
type Instance struct {
	Instance string `json:"instance"`
	Load
	Latency
}

func (r *Report) addGroups(f *facts.Facts) {
	r.Deployments = make([]Deployment, len(f.Deployments))
	r.Groups = []Group{}
	r.Scenarios = []string{}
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
		r.Groups = append(r.Groups, g)
		r.Scenarios = append(r.Scenarios, g.Scenario)
		r.Completed += g.Completed
		r.Failed += g.Failed
		if g.ActiveS != nil {
			active[g.host] += *g.ActiveS
			hostActive := *g.host.ActiveS
			g.host.Mixed = active[g.host] > mixedOverlap*hostActive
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
		Deployment: f.Deployment, Scenario: f.Scenario, Load: newLoad(f.Tally), Warmup: f.Warmup, Latency: newLatency(f.Latency, f.Reported),
		InferenceMeanS: f.InferenceMean, ServingGapMeanS: f.GapMean, Instances: []Instance{}, facts: f, host: host,
		TTFTMeanS: f.TTFT.Mean, TTFTP50S: f.TTFT.P50, TTFTP95S: f.TTFT.P95, TTFTP99S: f.TTFT.P99,
		TPOTMeanS: f.TPOT.Mean, TPOTP50S: f.TPOT.P50, TPOTP95S: f.TPOT.P95, TPOTP99S: f.TPOT.P99,
		OutputTokensPerS: f.TokensPerS, ITLP99S: f.ITLP99, ClientQueueMeanS: f.ClientQueueMean, SummaryOnly: f.SummaryOnly,
		Name: cmp.Or(f.Name, f.Scenario), StatedLoad: NewStatedLoad(f.Demand), StatedWork: newStatedWork(f.Work), Runs: []Run{},
	}
	if a := f.Activity; a != nil && a.Completed > 0 {
		g.MachineWallS = &a.Wall
		g.MachineQPS = stats.Finite(float64(a.Completed) / a.Wall)
	} else if f.Duration != nil && f.Completed > 0 {
		g.MachineWallS = f.Duration
		g.MachineQPS = stats.Finite(float64(f.Completed) / *f.Duration)
	}
	if f.RequestsPerS != nil {
		g.ActiveQPS = f.RequestsPerS
		g.MachineQPS = f.RequestsPerS
	}
	for i := range f.Repeats {
		repeat := newGroup(&f.Repeats[i], host)
		g.repeats = append(g.repeats, repeat)
		g.Runs = append(g.Runs, repeat.Runs...)
	}
	if g.repeats == nil && f.Path != "" {
		g.Runs = []Run{{Path: f.Path, Completed: g.Completed, Failed: g.Failed, LatencyMeanS: g.LatencyMeanS}}
	}
	for _, instance := range f.Instances {
		g.Instances = append(g.Instances, Instance{instance.Name, newLoad(instance.Tally), newLatency(instance.Latency, instance.Reported)})
	}
	return g
}

// Conditions are its load and work.
func (g *Group) Conditions() facts.Conditions { return g.facts.Conditions }

// Where names a group in a sentence.
func (r *Report) Where(g *Group) string { return r.Short(g.Deployment) + " on " + g.Title }

// AllFailed reports whether no request succeeded. A summary may have a latency but no count.
func (g *Group) AllFailed() bool { return g.Completed == 0 && g.Summary == nil }

// Throughput is requests a second while any was in flight; where requests have no times, over the tool's whole run.
func (g *Group) Throughput() *float64 { return cmp.Or(g.ActiveQPS, g.MachineQPS) }

// Mixed reports whether the group had only a share of its host.
func (g *Group) Mixed() bool { return g.host.Mixed }

// secondsAtBaseline is how long base would need for g's requests, or NaN. A baseline that
// shared its host between scenarios does not show that.
func secondsAtBaseline(g, base *Group) float64 {
	if g.AllFailed() {
		return 0
	}
	if g.ActiveQPS == nil || base.ActiveQPS == nil || base.Mixed() {
		return math.NaN()
	}
	requests := *g.ActiveS * *g.ActiveQPS
	return requests / *base.ActiveQPS
}
