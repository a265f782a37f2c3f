// Package report computes a report from a bundle's facts. Every output, from
// the page to the exit code, is drawn from the one Report, so they cannot disagree.
package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/facts/warning"
	"stallwatch/internal/fault"
	"stallwatch/internal/report/gate"
)

// Options choose a view of the facts. The zero value is the default view.
type Options struct {
	// Baseline is a deployment's name or P-number. The default is that of the bundle's settings.
	Baseline string
	// Scenario leaves only that scenario's groups, comparisons and stages.
	Scenario string
	// Metric is the key of what comparisons are about; see Metrics. The default is the mean latency.
	Metric string
	Bucketing
	// SLO bounds metrics, as in "ttft_p99<500ms,tpot<50ms".
	SLO string
	// FailOn is the class that fails the gate: primary or secondary. MaxFailed is the percentage of a group's requests that may fail.
	FailOn, MaxFailed string
}

// unknownName refuses an option that names a scenario or a deployment that the bundle lacks.
func unknownName(option, kind, name string, known []string) error {
	const shown = 20
	if len(known) == 0 {
		return fault.InField(option, "there is no %s %q: the bundle has no request rows", kind, name)
	}
	list := strings.Join(known[:min(len(known), shown)], ", ")
	if len(known) > shown {
		list += " and others"
	}
	return fault.InField(option, "there is no %s %q; the bundle has %s", kind, name, list)
}

// Report is the JSON object that users' scripts read. An unknown figure is
// null, and no list is.
type Report struct {
	Verdict          Verdict  `json:"verdict"`
	RequestsRecorded int      `json:"requests_recorded"`
	Completed        int      `json:"completed"`
	Failed           int      `json:"failed"`
	Warmup           int      `json:"warmup"`
	Scenarios        []string `json:"scenarios"`
	// Metric is the key of what the comparisons are about, and Metrics those that the bundle has.
	Metric      string       `json:"metric"`
	Metrics     []string     `json:"metrics"`
	Deployments []Deployment `json:"deployments"`
	Groups      []Group      `json:"groups"`
	Comparisons []Comparison `json:"comparisons"`
	Curves      []Curve      `json:"curves"`
	// Gate is null unless FailOn or SLO asks for one.
	Gate          *gate.Result      `json:"gate"`
	Stages        []Stage           `json:"stages"`
	StageRecords  int               `json:"stage_records"`
	Traces        []Trace           `json:"traces"`
	TraceDiffs    []*TraceDiff      `json:"trace_diffs"`
	Waits         []Wait            `json:"waits"`
	Bottlenecks   []Bottleneck      `json:"bottlenecks"`
	Telemetry     []Telemetry       `json:"telemetry"`
	HostTelemetry []HostTelemetry   `json:"host_telemetry"`
	Manifests     []Manifest        `json:"manifests"`
	Sources       []Source          `json:"sources"`
	SourceCount   int               `json:"source_count"`
	Labels        []filelabel.Label `json:"labels"`
	SilentFolders []string          `json:"silent_folders"`
	// ArchiveDamage says why files may be missing from the archive. It is null if none seem to be.
	ArchiveDamage Label             `json:"archive_damage"`
	Files         []facts.File      `json:"files"`
	FileCount     int               `json:"file_count"`
	Warnings      []warning.Warning `json:"warnings"`

	// Options are those of this view, with the baseline's full name.
	Options Options `json:"-"`
	// Bounds are those of Options.SLO.
	Bounds []Bound `json:"-"`
	// ExitCode is that of the gate. Without one, it says only whether requests failed.
	ExitCode gate.ExitCode `json:"-"`

	short, titles map[string]string
	everyWork     []Curve
	profiles      map[facts.Owner]*profile
	hostLoads     map[facts.Owner]*hostLoad
	waitsByPath   map[string][]Wait
}

// New computes a report. An option that does not fit gives an Invalid error that names it.
func New(f *facts.Facts, options Options) (*Report, error) {
	r := &Report{
		Warmup: f.Warmup, StageRecords: f.StageRecords, Files: list(f.Files), FileCount: f.FileCount, Warnings: list(f.Warnings),
		short: shortNames(deploymentNames(f)),
	}
	r.addGroups(f)
	r.addTitles()
	r.addSources(f)
	options.Baseline = cmp.Or(options.Baseline, f.Settings.Baseline)
	if err := r.choose(options); err != nil {
		return nil, err
	}
	if err := r.addManifests(f); err != nil {
		return nil, err
	}
	r.addStages(f.Stages)
	r.addTraces(f)
	r.addTelemetry(f)
	r.addComparisons()
	r.addHostThroughput()
	r.addCurves()
	all := r.Groups
	if scenario := options.Scenario; scenario != "" {
		r.Groups = slices.DeleteFunc(slices.Clone(r.Groups), func(g Group) bool { return g.Scenario != scenario })
		r.Comparisons = slices.DeleteFunc(r.Comparisons, func(c Comparison) bool { return c.Scenario != scenario })
		r.Stages = slices.DeleteFunc(r.Stages, func(s Stage) bool { return s.Scenario != "" && string(s.Scenario) != scenario })
	}
	r.addTraceDiffs()
	r.Verdict = r.verdict()
	r.Bottlenecks = r.mainBottlenecks()
	if err := r.addGate(all); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Report) choose(options Options) error {
	r.Options = options
	if err := r.chooseMetric(options.Metric); err != nil {
		return err
	}
	bounds, err := parseBounds(options.SLO, r.Metrics)
	if err != nil {
		return err
	}
	r.Bounds = bounds
	if options.Scenario != "" && !slices.Contains(r.Scenarios, options.Scenario) {
		return unknownName("scenario", "scenario", options.Scenario, r.Scenarios)
	}
	if _, exact := r.short[options.Baseline]; exact || options.Baseline == "" {
		return nil
	}
	var names []string
	for _, name := range slices.SortedFunc(maps.Keys(r.short), label.Natural) {
		if short := r.short[name]; short != name && strings.EqualFold(short, options.Baseline) {
			r.Options.Baseline = name
			return nil
		}
		names = append(names, name)
	}
	return unknownName("baseline", "deployment", options.Baseline, names)
}

// Short is a deployment's name in a sentence: its P-number, if no other has the same.
func (r *Report) Short(deployment string) string {
	if short, known := r.short[deployment]; known {
		return short
	}
	return deployment
}

// deploymentNames are those of the requests, or of the traces in a bundle that has no requests.
func deploymentNames(f *facts.Facts) (names []string) {
	for _, d := range f.Deployments {
		names = append(names, d.Name)
	}
	for _, t := range f.Traces {
		if len(f.Groups) == 0 && t.Deployment != "" && !slices.Contains(names, t.Deployment) {
			names = append(names, t.Deployment)
		}
	}
	return names
}

func shortNames(deployments []string) map[string]string {
	sharing := map[string]int{}
	for _, name := range deployments {
		sharing[label.PNumber(name)]++
	}
	short := map[string]string{}
	for _, name := range deployments {
		short[name] = name
		if number := label.PNumber(name); number != "" && sharing[number] == 1 {
			short[name] = number
		}
	}
	return short
}

// list makes a slice that is [] in JSON, not null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
