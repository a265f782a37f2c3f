package parsed

import (
	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/facts"
)

// Sample is one reading of a GPU or a host. What it lacks is NaN.
type Sample struct {
	Stamp  logtime.Stamp
	Values [facts.Measures]float64
}

// SampleSource is a GPU, or a host.
type SampleSource struct {
	Host string // empty unless the file names it
	GPU  int    // or facts.UnknownGPU or facts.HostIndex
}

// SampleSeries is one source's samples, in the file's order.
type SampleSeries struct {
	SampleSource
	Samples []Sample
}
