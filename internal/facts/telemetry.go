package facts

// TelemetryName is the attachment that holds the []Curve of all telemetry.
const TelemetryName = "telemetry"

// Measure is something that is sampled.
type Measure int

// The measures, and how many there are. CPU is the host's.
const (
	Utilization Measure = iota // percent
	Power                      // watts
	Clock                      // the SM clock in MHz
	CPU                        // percent
	Measures
)

const (
	// UnknownGPU is the index of rows that give none.
	UnknownGPU = -1
	// HostIndex is that of the host's own samples.
	HostIndex = -2
)

// Mean is an average that can be merged with another.
type Mean struct {
	N   int     `json:"n"`
	Sum float64 `json:"sum"`
}

// Value is the mean, or nil if there are no values.
func (m Mean) Value() *float64 {
	if m.N == 0 {
		return nil
	}
	return new(m.Sum / float64(m.N))
}

// Readings are the means of some samples.
type Readings struct {
	Samples int            `json:"samples"`
	Means   [Measures]Mean `json:"means"`
}

// Telemetry is one file's samples of one GPU, or of the host.
type Telemetry struct {
	Path       string `json:"path"`
	Deployment string `json:"deployment"` // empty if the file spans several
	Host       string `json:"host"`
	GPU        int    `json:"gpu"` // or UnknownGPU or HostIndex
	Readings
}

// Load is one owner's samples of GPUs under load, over all files.
type Load struct {
	Owner
	Readings
}

// SaturatedCPU is the percentage from which a host has no core to spare.
const SaturatedCPU = 90

// HostLoad is one owner's samples of its hosts' CPUs, over all files.
type HostLoad struct {
	Owner
	CPU Mean `json:"cpu"`
	// Saturated counts the samples of SaturatedCPU or more.
	Saturated int `json:"saturated"`
}

// Curve is one GPU's samples for one deployment, thinned to what a chart can show.
type Curve struct {
	Deployment string `json:"deployment"`
	GPU        int    `json:"gpu"`
	// Timed says that Points are at seconds after the first, and not at sample numbers.
	Timed  bool         `json:"timed"`
	Points []CurvePoint `json:"points"`
}

// CurvePoint is the mean of consecutive samples.
type CurvePoint struct {
	At     float64            `json:"at"`
	Values [Measures]*float64 `json:"values"`
}
