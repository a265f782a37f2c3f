package testkit

import (
	"fmt"
	"strings"
)

// Event is a complete event of a PyTorch trace, on device 0 and stream 7, in microseconds.
func Event(category, name string, start, length float64) string {
	return fmt.Sprintf(`{"ph": "X", "cat": %q, "name": %q, "pid": 0, "tid": 7, "ts": %.3f, "dur": %.3f}`, category, name, start, length)
}

// Trace is a PyTorch trace of these events.
func Trace(events ...string) string {
	return "{\"traceEvents\": [\n" + strings.Join(events, ",\n") + "\n]}\n"
}

// Profile is a trace of ten rounds whose span divides into these parts, in seconds.
func Profile(compute, communication, copies, idle float64) string {
	var events []string
	at := 1e6
	for range 10 {
		for _, part := range []struct {
			category, name string
			seconds        float64
		}{{"kernel", "gemm", compute / 2}, {"kernel", "ncclDevKernel_AllReduce", communication}, {"cpu_op", "aten::item", idle}, {"gpu_memcpy", "Memcpy", copies}, {"kernel", "flash_fwd", compute / 2}} {
			events, at = append(events, Event(part.category, part.name, at, part.seconds*1e5)), at+part.seconds*1e5
		}
	}
	return Trace(events...)
}
