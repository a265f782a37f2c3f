// Package facts reads a bundle and joins what the readers found into a small,
// versioned summary. A report is computed from that alone.
package facts

import (
	"stallwatch/internal/owner"
	"stallwatch/internal/settings"
	"stallwatch/internal/sniff"
	"stallwatch/internal/stats"
	"stallwatch/internal/warning"
)

// Version is the format of stored facts. Raise it when older ones would be misread.
const Version = 1

// Facts are all that is kept of a bundle for its report. Their size follows
// its labels and files, never its rows.
type Facts struct {
	Version      int               `json:"version"`
	Deployments  []Deployment      `json:"deployments"` // by name
	Groups       []Group           `json:"groups"`      // by deployment, then scenario
	Stages       []Stage           `json:"stages"`
	Traces       []Trace           `json:"traces"` // by path
	Kernels      []Kernels         `json:"kernels"`
	Telemetry    []Telemetry       `json:"telemetry"`
	Loads        []Load            `json:"loads"`
	Manifests    []Manifest        `json:"manifests"`
	Calibrations []Calibration     `json:"calibrations"`
	Files        []File            `json:"files"` // by path; see maxFiles
	FileCount    int               `json:"file_count"`
	Warnings     []warning.Warning `json:"warnings"`
	// Settings are those of the bundle's stallwatch.json. Their baseline is a deployment's full name.
	Settings settings.Settings `json:"settings,omitzero"`
	// Warmup also counts the rows of groups that have no others.
	Warmup int `json:"warmup"`
	// StageRecords counts the lines of the stage extract.
	StageRecords int `json:"stage_records"`
}

// Tally is what a set of requests amounts to.
type Tally struct {
	Completed int       `json:"completed"`
	Failed    int       `json:"failed"`
	Activity  *Activity `json:"activity"` // nil if no request has times
}

// Activity is how requests that have times lay in time.
type Activity struct {
	Completed int     `json:"completed"` // the successes among them
	Wall      float64 `json:"wall_s"`    // from the first success's start to the last one's end
	Active    float64 `json:"active_s"`  // the union of all intervals
	Busy      float64 `json:"busy_s"`    // their sum
}

// Deployment is a whole host, over all its scenarios.
type Deployment struct {
	Name string `json:"name"`
	Tally
	Instances int `json:"instances"` // 0 if the rows name none
	// ByInstance is each instance's work over all its scenarios.
	ByInstance map[string]Tally `json:"by_instance"`
}

// Group is one scenario on one deployment.
type Group struct {
	owner.Owner
	Tally
	Warmup        int            `json:"warmup"`
	Latency       *stats.Summary `json:"latency"` // nil without a success
	InferenceMean *float64       `json:"inference_mean_s"`
	GapMean       *float64       `json:"gap_mean_s"`
	// FailedAfter is the median latency of the failures that give one.
	FailedAfter *float64   `json:"failed_after_s"`
	Instances   []Instance `json:"instances"`
	// First are the opening requests of each instance, slowest first, and Later all other successes.
	First []float64     `json:"first_s"`
	Later stats.Moments `json:"later"`
	// Runs are the results files with the lowest and the highest mean, where there are several.
	Runs []Run `json:"runs"`
	FromTools
}

// Instance is one instance's part of a group.
type Instance struct {
	Name string `json:"name"`
	Tally
	Latency *stats.Summary `json:"latency"`
	// Reported stands in for Latency where there is only a summary.
	Reported stats.Partial `json:"reported,omitzero"`
}

// Run is one results file's part of a group.
type Run struct {
	Path    string        `json:"path"`
	Latency stats.Moments `json:"latency"`
}

// Stage is the records of one stage that have the same owner.
type Stage struct {
	owner.Owner
	Name  string  `json:"name"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean_s"`
	// Calls is Count without the repeats of ranks, where lines name their rank.
	Calls float64 `json:"calls"`
}

// File is an entry of the bundle, and what was made of it.
type File struct {
	Path    string     `json:"path"`
	Size    int64      `json:"size"`
	Kind    sniff.Kind `json:"kind"`
	Records int        `json:"records"` // request rows, stage lines, samples or a manifest's rows
	// Tool is the benchmark tool that wrote it, if any.
	Tool string `json:"tool,omitempty"`
}

// Analysis is the facts, with the bulky parts that are stored apart from them.
type Analysis struct {
	Facts
	// Attachments are gzipped, by name.
	Attachments map[string][]byte
}
