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

type role int

const (
	unused role = iota // including annotations and waits on the GPU's tracks, which are no work
	kernel
	memory
	host
)

// roleOf knows the categories of 2020 and of today, in any case.
func roleOf(category []byte) role {
	// This runs for every event, so it lowers the case without allocating. The longest category sets the size.
	var lower [len(`"python_function"`)]byte
	if len(category) > len(lower) {
		return unused
	}
	for i, c := range category {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(category)]) {
	case `"kernel"`:
		return kernel
	case `"gpu_memcpy"`, `"gpu_memset"`, `"memcpy"`, `"memset"`:
		return memory
	case `"cpu_op"`, `"operator"`, `"user_annotation"`, `"python_function"`, `"cuda_runtime"`, `"cuda_driver"`, `"runtime"`:
		return host
	}
	return unused
}

func (c *chunk) add(e *event) {
	if string(e.phase) != `"X"` {
		return
	}
	role := roleOf(e.category)
	if role == unused {
		return
	}
	start, startOK := nanoseconds(e.start)
	length, lengthOK := nanoseconds(e.duration)
	span := gpu.Span{Start: start, End: start + length}
	if role == host {
		if startOK && lengthOK {
			c.host = append(c.host, hostEvent{span, wholeNumber(e.tid), e.name})
		}
		return
	}

	a := gpu.Activity{Span: span, Name: e.name, IsCopy: role == memory}
	device, stream := e.pid, e.tid
	var elements, dtype []byte
	if len(e.args) > 0 && e.args[0] == '{' {
		jsonscan.Object(e.args, 0, func(key, value []byte) {
			switch string(key) {
			case "device":
				device = value
			case "stream":
				stream = value
			case "Collective name":
				a.Collective = value
			case "In msg nelems":
				elements = value
			case "dtype":
				dtype = value
			}
		})
	}
	id, deviceOK := jsonscan.Float(device)
	deviceOK = deviceOK && math.Abs(id) < math.MaxInt32
	if !startOK || !lengthOK || !deviceOK {
		c.dropped++
		return
	}
	a.Device = int(id)
	a.Stream = int(int32(wholeNumber(stream)))
	if elements != nil {
		a.Bytes = wholeNumber(elements) * elementBytes[string(jsonscan.Bare(dtype))]
	}
	c.activities = append(c.activities, a)
}

var elementBytes = map[string]int64{
	"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2,
	"Byte": 1, "Char": 1, "Bool": 1, "Float8_e4m3fn": 1, "Float8_e5m2": 1,
}

// wholeNumber decodes a count, or the number of a thread or a stream: 7, "7" or "stream 7". Any other name gets a number of its own.
func wholeNumber(raw []byte) int64 {
	text := bytes.TrimPrefix(jsonscan.Bare(raw), []byte("stream "))
	var n int64
	for _, c := range text {
		if c < '0' || c > '9' {
			return int64(crc32.ChecksumIEEE(text))
		}
		n = 10*n + int64(c-'0')
	}
	return n
}
