package torchtrace

import (
	"bytes"
	"hash/crc32"
	"math"

	"stallwatch/internal/gpu"
	"stallwatch/internal/jsonscan"
)

// event holds the raw values of the fields that matter.
type event struct {
	phase, category, name, pid, tid, start, duration, args []byte
	// These are among its args.
	correlation, device, stream, shapes, types, collective []byte
}

func (e *event) field(key []byte) *[]byte {
	switch string(key) {
	case "ph":
		return &e.phase
	case "cat":
		return &e.category
	case "name":
		return &e.name
	case "pid":
		return &e.pid
	case "tid":
		return &e.tid
	case "ts":
		return &e.start
	case "dur":
		return &e.duration
	case "args":
		return &e.args
	}
	return nil
}

func (e *event) argument(outer, key []byte) *[]byte {
	if string(outer) != "args" {
		return nil
	}
	switch string(key) {
	case "correlation":
		return &e.correlation
	case "device":
		return &e.device
	case "stream":
		return &e.stream
	case "Input Dims", "Input dims":
		return &e.shapes
	case "Input type":
		return &e.types
	case "Collective name":
		return &e.collective
	}
	return nil
}

type track int

const (
	unknown track = iota
	unused        // annotations and waits on the GPU's tracks, which are no work
	kernel
	memory
	host
)

// trackOf knows the categories of 2020 and of today, in any case. The role is that of an event on the host.
func trackOf(category []byte) (track, gpu.Role) {
	// This runs for every event, so it lowers the case without allocating. The longest category sets the size.
	var lower [len(`"gpu_user_annotation"`)]byte
	if len(category) > len(lower) {
		return unknown, 0
	}
	for i, c := range category {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(category)]) {
	case `"kernel"`:
		return kernel, 0
	case `"gpu_memcpy"`, `"gpu_memset"`, `"memcpy"`, `"memset"`:
		return memory, 0
	case `"cpu_op"`, `"operator"`:
		return host, gpu.Operator
	case `"user_annotation"`:
		return host, gpu.Annotation
	case `"python_function"`:
		return host, gpu.Frame
	case `"cuda_runtime"`, `"cuda_driver"`, `"runtime"`:
		return host, gpu.Call
	case `"overhead"`:
		return host, gpu.Overhead
	case `"gpu_user_annotation"`, `"cuda_sync"`, `"cuda_event"`, `"cuda_profiler_range"`, `"trace"`:
		return unused, 0
	}
	return unknown, 0
}

func (c *chunk) add(e *event) {
	if string(e.phase) != `"X"` {
		return
	}
	switch track, role := trackOf(e.category); {
	case track == host:
		c.addHost(e, role)
	case track == kernel, track == memory:
		c.addActivity(e, track == memory)
	case track == unknown && e.device != nil && e.stream != nil:
		c.foreign = append(c.foreign, e.category)
	}
}

func (e *event) span() (span gpu.Span, ok bool) {
	start, startOK := nanoseconds(e.start)
	length, lengthOK := nanoseconds(e.duration)
	return gpu.Span{Start: start, End: start + length}, startOK && lengthOK
}

func (e *event) correlationID() int64 {
	if jsonscan.IsNull(e.correlation) {
		return gpu.NoCorrelation
	}
	return wholeNumber(e.correlation)
}

// process splits the pid of a trace that SGLang merged, such as "[TP01] 4312". Any other has no rank.
func (e *event) process() (rank, pid []byte) {
	if !bytes.HasPrefix(e.pid, []byte(`"[`)) {
		return nil, e.pid
	}
	rank, pid, found := bytes.Cut(jsonscan.Bare(e.pid), []byte(" "))
	if !found {
		return nil, e.pid
	}
	return rank, pid
}

func (c *chunk) addHost(e *event, role gpu.Role) {
	span, ok := e.span()
	if !ok {
		return
	}
	rank, pid := e.process()
	h := gpu.HostEvent{Span: span, Role: role, Name: e.name, Thread: gpu.Thread{Scope: wholeNumber(rank), Process: wholeNumber(pid), ID: wholeNumber(e.tid)}}
	switch role {
	case gpu.Call:
		h.Correlation = e.correlationID()
	case gpu.Operator:
		h.Shapes = e.shapes
		h.Types = e.types
		if e.collective != nil {
			h.Message = new(readMessage(e.args))
		}
	default:
	}
	c.host = append(c.host, h)
}

func (c *chunk) addActivity(e *event, isCopy bool) {
	span, isTimed := e.span()
	rank, device := e.process()
	if e.device != nil {
		device = e.device
	}
	stream := e.tid
	if e.stream != nil {
		stream = e.stream
	}
	id, isNumber := jsonscan.Float(device)
	if !isTimed || !isNumber || !(math.Abs(id) < math.MaxInt32) {
		c.dropped++
		return
	}
	a := gpu.Activity{
		Span: span, Device: int(id), Stream: int(int32(wholeNumber(stream))), Rank: jsonscan.Text(rank),
		Scope: wholeNumber(rank), Correlation: e.correlationID(), Name: e.name, IsCopy: isCopy,
	}
	if e.collective != nil {
		a.Message = readMessage(e.args)
	}
	c.activities = append(c.activities, a)
}

// wholeNumber decodes a count, or the number of a thread or a stream: 7, "7" or "stream 7". Any other name gets a number of its own.
func wholeNumber(raw []byte) int64 {
	text := raw
	if len(raw) > 0 && raw[0] == '"' {
		text = bytes.TrimPrefix(jsonscan.Bare(raw), []byte("stream "))
	}
	var n int64
	for _, c := range text {
		if c < '0' || c > '9' {
			return int64(crc32.ChecksumIEEE(text))
		}
		n = 10*n + int64(c-'0')
	}
	return n
}
