package gpu

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
)

// categories are the PyTorch profiler's words for the roles.
var categories = [roles]string{Annotation: "user_annotation", Operator: "cpu_op", Call: "cuda_runtime", Frame: "python_function", Overhead: "overhead"}

// WriteTrace writes the recording in the Chrome trace format, which Perfetto opens.
// It holds names and times only, from its own start: nothing else of the profiled process.
func (r *Recording) WriteTrace(w io.Writer) error {
	linked := r.Link()
	origin := int64(math.MaxInt64)
	for _, t := range r.threads {
		for _, stack := range t.stacks {
			if stack.count > 0 {
				origin = min(origin, stack.event(0).Start)
			}
		}
	}
	for _, d := range linked.Devices {
		origin = min(origin, d.Start)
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
	for i, t := range r.threads {
		for role, stack := range t.stacks {
			for _, e := range stack.all {
				event(categories[role], linked.Labels[e.label].Name, hostProcess, i+1, e.Span, "")
			}
		}
	}
	for i, d := range linked.Devices {
		process := hostProcess + 1 + i
		fmt.Fprintf(out, ",\n"+processName, process, quote(strings.TrimSpace(fmt.Sprintf("GPU %d %s", d.ID, d.Name))))
		for _, a := range d.activities.all {
			kernel := linked.Kernels[a.kernel]
			category := "kernel"
			if kernel.Kind == Memory {
				category = "gpu_memcpy"
			}
			event(category, kernel.Name, process, int(a.stream), a.Span, fmt.Sprintf(`,"args":{"device":%d,"stream":%d}`, d.ID, a.stream))
		}
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}
