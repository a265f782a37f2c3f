// Package gpu works out where a device's time went, whichever profiler recorded it.
// Times are integer nanoseconds: a float64 that holds epoch microseconds moves in steps of 250 ns.
package gpu

import (
	"bytes"
	"slices"
	"strings"

	"stallwatch/internal/stats"
)

const (
	// maxHostOps bounds the host operations kept. Only long ones can explain a large gap.
	maxHostOps = 1 << 16
	// maxTime keeps the difference of any two times within an int64. It is the year 2115.
	maxTime = 4.6e18
)

// Span is a stretch of time in nanoseconds.
type Span = stats.Span[int64]

// Activity is a kernel or a copy, as a reader found it. Its slices are not kept.
type Activity struct {
	Span
	Device, Stream int
	// Process is that of the Thread that launched it, where a file has several.
	Process int64
	Name    []byte
	IsCopy  bool
	// Collective and Bytes describe a communication kernel, where the trace does.
	Collective []byte
	Bytes      int64
}

type activity struct {
	Span
	op     int32 // into Recording.ops
	stream int32
}

// op is what activities with the same name have in common.
type op struct {
	name, collective string
	kind             Kind
}

// Thread is a thread of the host.
type Thread struct{ Process, ID int64 }

type hostOp struct {
	Span
	thread Thread
	name   string
}

type device struct {
	activities []activity
	processes  map[int64]bool
	bytes      map[int32]int64 // by op
}

// Recording is what a reader keeps of a trace.
type Recording struct {
	Rank        *int
	DeviceNames map[int]string
	// KeepHost keeps every host operation, for an export.
	KeepHost bool
	// Dropped counts the device activities with impossible times.
	Dropped int

	devices   map[int]*device
	ops       []op
	opIndex   map[string]int32
	key       []byte // reused for each look-up in opIndex
	host      []hostOp
	hostNames map[string]string
	hostFloor int64 // shorter operations are no longer kept
	steps     []Step
}

// NewRecording returns an empty recording.
func NewRecording() *Recording {
	return &Recording{DeviceNames: map[int]string{}, devices: map[int]*device{}, opIndex: map[string]int32{}, hostNames: map[string]string{}}
}

func isPossible(s Span) bool {
	return s.End >= s.Start && s != Span{} && s.Start > -maxTime && s.End < maxTime
}

// Add records a device activity. decode turns a name as it stands in the file into text.
func (r *Recording) Add(a Activity, decode func([]byte) string) {
	if !isPossible(a.Span) {
		r.Dropped++
		return
	}
	index := r.findOrAddOp(&a, decode)
	d := r.devices[a.Device]
	if d == nil {
		d = &device{bytes: map[int32]int64{}, processes: map[int64]bool{}}
		r.devices[a.Device] = d
	}
	d.activities = append(d.activities, activity{a.Span, index, int32(a.Stream)})
	if a.Process != 0 {
		d.processes[a.Process] = true
	}
	if a.Bytes > 0 {
		d.bytes[index] += a.Bytes
	}
}

// findOrAddOp looks an activity up by its raw names, so that each is decoded and classified once.
func (r *Recording) findOrAddOp(a *Activity, decode func([]byte) string) int32 {
	r.key = append(r.key[:0], a.Name...)
	r.key = append(r.key, 0)
	r.key = append(r.key, a.Collective...)
	if a.IsCopy {
		r.key = append(r.key, 0)
	}
	if index, known := r.opIndex[string(r.key)]; known {
		return index
	}
	o := op{name: decode(a.Name), kind: Memory}
	if !a.IsCopy {
		o.kind = Classify(o.name)
	}
	if o.kind == Communication {
		o.collective = firstMatch(collectives, decode(a.Collective))
		if o.collective == "other" {
			o.collective = firstMatch(collectives, ShortName(o.name))
		}
	}
	index := int32(len(r.ops))
	r.ops = append(r.ops, o)
	r.opIndex[string(r.key)] = index
	return index
}

// stepPrefixes mark a step for the PyTorch profiler, vLLM and SGLang.
var stepPrefixes = [][]byte{[]byte("ProfilerStep#"), []byte("execute_context_"), []byte("step[")}

// AddHost records an operation on the CPU, which may also mark a step.
func (r *Recording) AddHost(span Span, thread Thread, name []byte, decode func([]byte) string) {
	if !isPossible(span) {
		return
	}
	bare := bytes.TrimPrefix(name, []byte{'"'})
	if slices.ContainsFunc(stepPrefixes, func(prefix []byte) bool { return bytes.HasPrefix(bare, prefix) }) {
		r.steps = append(r.steps, Step{Name: decode(name), Start: span.Start, Length: span.End - span.Start})
	}
	if span.End-span.Start < r.hostFloor {
		return
	}
	text, known := r.hostNames[string(name)]
	if !known {
		// PyTorch's NVTX ranges carry counters, which would make every name different.
		text, _, _ = strings.Cut(decode(name), ", seq = ")
		text, _, _ = strings.Cut(text, ", op_id = ")
		if len(r.hostNames) < maxHostOps {
			r.hostNames[string(name)] = text
		}
	}
	r.host = append(r.host, hostOp{span, thread, text})
	if len(r.host) >= maxHostOps && !r.KeepHost {
		r.dropShortHostOps()
	}
}

// dropShortHostOps raises hostFloor until a quarter of the room is free.
func (r *Recording) dropShortHostOps() {
	for len(r.host) > maxHostOps*3/4 && r.hostFloor < maxTime {
		r.hostFloor = max(1000, 2*r.hostFloor)
		r.host = slices.DeleteFunc(r.host, func(o hostOp) bool { return o.End-o.Start < r.hostFloor })
	}
}
