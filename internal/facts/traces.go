package facts

import (
	"path"
	"regexp"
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
	// Opened is false for a file that could not be read, or whose work another file of the bundle has too.
	Opened bool `json:"opened"`
	// Unread says why the file may hold GPU work that was not counted. It follows the file's name, as in "is cut short".
	Unread string `json:"unread,omitempty"`
	// IsCopy says that it was left out for another file.
	IsCopy bool `json:"is_copy,omitempty"`
	// Outdated says that it is an export, and older than the report of its name.
	Outdated bool           `json:"outdated,omitempty"`
	Devices  []gpu.Device   `json:"devices"` // with the largest of their totals only
	Steps    *stats.Summary `json:"steps_s"`
	// Operators are the largest, over all its devices.
	Operators []gpu.Total `json:"operators,omitempty"`
	// PythonCalls counts those that the profiler recorded.
	PythonCalls int `json:"python_calls,omitempty"`
}

// Peers is the same for traces that ran together.
type Peers struct {
	Owner
	instance, place string
}

var rankFolder = regexp.MustCompile(`(?i)(?:rank|node)[-_]?\d+`)

// Peers tells which traces ran together: the devices of one file, or the files of one folder.
func (t *Trace) Peers() Peers {
	place := rankFolder.ReplaceAllString(path.Dir(t.Path), "")
	if len(t.Devices) > 1 {
		place = t.Path
	}
	return Peers{t.Owner, t.Instance, place}
}

// PeerName tells one of the trace's devices from those of its peers.
func (t *Trace) PeerName(device int) string {
	if t.Rank != nil && len(t.Devices) == 1 {
		return "rank " + strconv.Itoa(*t.Rank)
	}
	return "GPU " + strconv.Itoa(device)
}

// Kernels are the largest kernels over all of one owner's traces.
type Kernels struct {
	Owner
	Totals []gpu.Total `json:"totals"`
}

// Operators are the largest operators of one owner's traces, as means over their devices.
type Operators struct {
	Owner
	PerTrace []OperatorMean `json:"per_trace"`
	// PerStep is of the work that was launched in steps, over the steps that launched any. It is nil unless every device has such steps.
	PerStep []OperatorMean `json:"per_step"`
	// OutsideSteps is the share of the GPU time that PerStep leaves out.
	OutsideSteps float64 `json:"outside_steps"`
}

// OperatorMean is an operator's calls and GPU time on one device.
type OperatorMean struct {
	Name  string  `json:"name"`
	Calls float64 `json:"calls"`
	Time  float64 `json:"time_ns"`
}

// TraceName is the attachment that holds the timeline.Trace of Facts.Traces[index].
func TraceName(index int) string { return "trace/" + strconv.Itoa(index) }

// TileName is the attachment that holds one tile of that trace's events.
func TileName(index, tile int) string { return TraceName(index) + "/" + strconv.Itoa(tile) }
