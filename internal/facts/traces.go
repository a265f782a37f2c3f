package facts

import (
	"strconv"

	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

// Trace is a profile of one process or more.
type Trace struct {
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	Owner
	Instance string `json:"instance"`
	// Idle says that its instance served no request.
	Idle bool `json:"idle"`
	Rank *int `json:"rank"`
	// Opened is false for a report that was not converted, or whose export is in the bundle too.
	Opened  bool           `json:"opened"`
	Devices []gpu.Device   `json:"devices"` // with their top kernels only
	Steps   *stats.Summary `json:"steps_s"`
}

// Kernels are the largest kernels over all of one owner's traces.
type Kernels struct {
	Owner
	Totals []gpu.Total `json:"totals"`
}

// TraceName is the attachment that holds the whole gpu.Profile of Facts.Traces[index].
func TraceName(index int) string { return "trace/" + strconv.Itoa(index) }
