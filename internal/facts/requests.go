package facts

import "stallwatch/internal/stats"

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

// Group is one deployment, work and load.
type Group struct {
	// Its Scenario is Name, followed by a number where some deployment has several loads or kinds of work under that name.
	Owner
	Name string `json:"name,omitzero"`
	// Family is Name without the numbers that give its load, which the points of one sweep have in common.
	Family string `json:"family,omitzero"`
	Conditions
	// Path is its first file.
	Path string `json:"path,omitzero"`
	// Repeats are the runs that are pooled in it, each as a group of its own. A group of one run has none.
	Repeats []Group `json:"repeats,omitzero"`
	// PooledFrom are two of the folders of its repeats, where no date or number explains why those differ.
	PooledFrom []string `json:"pooled_from,omitzero"`
	// Together is from 0, where its instances ran one after another, to 1, where they all ran at once.
	// It is nil with one instance, or without times.
	Together *float64 `json:"together,omitzero"`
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

// FromTools is what only the files of benchmark tools give a group.
type FromTools struct {
	// SummaryOnly says that some of its requests are known only from a summary.
	// Reported then stands in for the group's Latency.
	SummaryOnly bool          `json:"summary_only,omitzero"`
	Reported    stats.Partial `json:"reported,omitzero"`
	TTFT        stats.Partial `json:"ttft,omitzero"`
	TPOT        stats.Partial `json:"tpot,omitzero"`
	TokensPerS  *float64      `json:"tokens_per_s,omitzero"`
	// Duration is how long its runs took, as the tool gives it.
	Duration *float64 `json:"duration_s,omitzero"`
	// RequestsPerS is the tool's own figure, where the rows reach past the time that it measured.
	RequestsPerS    *float64 `json:"requests_per_s,omitzero"`
	ITLP99          *float64 `json:"itl_p99_s,omitzero"`
	ClientQueueMean *float64 `json:"client_queue_mean_s,omitzero"`
	// FailuresUnknown says that the tool counted only successes.
	FailuresUnknown bool `json:"failures_unknown,omitzero"`
}
