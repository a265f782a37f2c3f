package gpu

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
)

// WriteTrace writes the recording in the Chrome trace format, which Perfetto opens.
// It holds names and times only, from its own start: nothing else of the profiled process.
func (r *Recording) WriteTrace(w io.Writer) error {
	origin := int64(math.MaxInt64)
	for _, o := range r.host {
		origin = min(origin, o.Start)
	}
	for _, d := range r.devices {
		for _, a := range d.activities {
			origin = min(origin, a.Start)
		}
	}

	out := bufio.NewWriter(w)
	quoted := map[string][]byte{}
	quote := func(name string) []byte {
		if quoted[name] == nil {
			quoted[name], _ = json.Marshal(name) // a string always encodes
		}
		return quoted[name]
	}
	micros := func(ns int64) string { return fmt.Sprintf("%d.%03d", ns/1000, ns%1000) }
	event := func(category, name string, process, thread int, s Span, args string) {
		fmt.Fprintf(out, ",\n"+`{"ph":"X","cat":"%s","name":%s,"pid":%d,"tid":%d,"ts":%s,"dur":%s%s}`,
			category, quote(name), process, thread, micros(s.Start-origin), micros(s.End-s.Start), args)
	}
	const processName = `{"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}}`

	const hostProcess = 1
	fmt.Fprintf(out, `{"traceEvents":[`+"\n"+processName, hostProcess, quote("CPU"))
	threads := map[Thread]int{}
	for _, o := range r.host {
		if threads[o.thread] == 0 {
			threads[o.thread] = len(threads) + 1
		}
		event("cpu_op", o.name, hostProcess, threads[o.thread], o.Span, "")
	}
	for i, id := range slices.Sorted(maps.Keys(r.devices)) {
		process := hostProcess + 1 + i
		fmt.Fprintf(out, ",\n"+processName, process, quote(strings.TrimSpace(fmt.Sprintf("GPU %d %s", id, r.DeviceNames[id]))))
		for _, a := range r.devices[id].activities {
			category := "kernel"
			if r.ops[a.op].kind == Memory {
				category = "gpu_memcpy"
			}
			event(category, r.ops[a.op].name, process, int(a.stream), a.Span, fmt.Sprintf(`,"args":{"device":%d,"stream":%d}`, id, a.stream))
		}
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}
