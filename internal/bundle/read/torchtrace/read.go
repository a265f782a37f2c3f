// Package torchtrace reads the Chrome-format traces of the PyTorch profiler, of any vintage.
// Exporters write broken JSON and jobs die while writing, so it reads around damage.
package torchtrace

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
)

// Read is the input.Reader of PyTorch traces.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	if !isTrace(file.JSON()) && !strings.HasSuffix(file.Path, ".pt.trace.json") {
		return input.ErrNotMine
	}
	file.BlankComments()
	into.Kind = facts.KindTorchTrace
	into.Trace = &parsed.Trace{Recording: gpu.NewRecording()}
	damage, err := Parse(file, into.Trace.Recording)
	if damage.Skipped > 0 {
		into.Warn("skipped %s of damaged JSON, %d of them known to be GPU work; the rest was read",
			figure.Plural(damage.Skipped, "piece"), damage.SkippedGPU)
	}
	if damage.CutShort && err == nil {
		into.Warn("the trace is cut short; the events before the cut were read")
	}
	switch {
	case damage.Foreign > 0:
		into.Trace.Unread = fmt.Sprintf("has %s of a kind that is not read, such as %.60q", figure.Plural(damage.Foreign, "device event"), damage.ForeignCategory)
		into.Warn("%s; only the kernels and copies of NVIDIA and AMD GPUs count", into.Trace.Unread)
	case damage.CutShort || err != nil:
		into.Trace.Unread = "is cut short"
	case damage.Skipped > 0:
		into.Trace.Unread = "is damaged"
	}
	return err
}

var (
	topLevelKey = regexp.MustCompile(`"(traceEvents|deviceProperties)"\s*:\s*\[`)
	// Early versions of the profiler wrote a bare array of events.
	eventArray = regexp.MustCompile(`^\[\s*\{(?s:.*?)"ph"\s*:\s*"\w"`)
)

func isTrace(text []byte) bool {
	// Searching for the words is much faster than the pattern, and most files have neither.
	hasWord := bytes.Contains(text, []byte(`"traceEvents"`)) || bytes.Contains(text, []byte(`"deviceProperties"`))
	if hasWord && topLevelKey.Match(text) {
		return true
	}
	const phaseWithin = 1100
	return eventArray.Match(text[:min(len(text), phaseWithin)])
}
