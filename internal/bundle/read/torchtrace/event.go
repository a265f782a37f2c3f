package torchtrace

import (
	"bytes"
	"hash/crc32"
	"math"
	"math/big"
	"strconv"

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
	var lower [len(`"python_function"`)]byte
	if len(category) > len(lower) {
		return unused
	}
	for i, c := range category {
		if lower[i] = c; 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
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
			c.host = append(c.host, hostEvent{span, track(e.tid), e.name})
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
	if !startOK || !lengthOK || !deviceOK || !(math.Abs(id) < math.MaxInt32) {
		c.dropped++
		return
	}
	a.Device, a.Stream = int(id), int(int32(track(stream)))
	if elements != nil {
		a.Bytes = track(elements) * elementBytes[string(jsonscan.Bare(dtype))]
	}
	c.activities = append(c.activities, a)
}

var elementBytes = map[string]int64{
	"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2,
	"Byte": 1, "Char": 1, "Bool": 1, "Float8_e4m3fn": 1, "Float8_e5m2": 1,
}

// track numbers a thread or a stream: 7, "7" or "stream 7". Any other name gets a number of its own.
func track(raw []byte) int64 {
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

// maxMicroseconds keeps a start and a duration from overflowing together.
const maxMicroseconds = 4.6e15

// nanoseconds converts microseconds digit by digit: epoch times have more digits than a float64.
func nanoseconds(raw []byte) (ns int64, ok bool) {
	text := jsonscan.Bare(raw)
	const maxWhole = 18 // digits, which cannot overflow
	whole, end := jsonscan.Digits(text, 0, 0)
	point, all := end, whole
	if end < len(text) && text[end] == '.' {
		point++
		all, end = jsonscan.Digits(text, point, whole)
	}
	if end < len(text) || point > maxWhole || end-point > 3 {
		return roundedNanoseconds(string(text))
	}
	return int64(all) * [...]int64{1000, 100, 10, 1}[end-point], len(text) > 0 && whole < maxMicroseconds
}

// roundedNanoseconds takes signs, exponents and further decimals, and rounds half to even.
func roundedNanoseconds(text string) (int64, bool) {
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(rough) < maxMicroseconds) || len(text) > 64 {
		return 0, false
	}
	if math.Abs(rough) < 1e-4 {
		return 0, true
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return 0, false
	}
	exact.Mul(exact, big.NewRat(1000, 1))
	whole, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	ns := whole.Int64()
	if half := rest.Lsh(rest, 1).Cmp(exact.Denom()); half > 0 || (half == 0 && ns%2 != 0) {
		ns++
	}
	return ns, true
}
