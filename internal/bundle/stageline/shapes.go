package stageline

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const (
	number = `(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+)`
	unit   = `(ms|msecs?|milliseconds?|us|µs|μs|ns|s|secs?|seconds?|m|min|minutes?|h|hours?)`
	amount = number + ` ?` + unit + `\b`
)

// A shape is one way in which a server reports a stage. Its pattern captures the
// name, the number and the unit. None is anchored, since progress bars and other
// ranks' output get glued in front of a line.
type shape struct {
	marker  []byte // a cheap test before the pattern
	pattern *regexp.Regexp
}

func newShape(marker, pattern string) shape {
	return shape{[]byte(marker), regexp.MustCompile(pattern)}
}

var shapes = []shape{
	// vLLM-Omni
	newShape("PipelineProfiler]", `\[DiffusionPipelineProfiler\] (\S+) took `+amount),
	newShape("-processing completed", `(P(?:re|ost)-processing) completed in `+amount),
	newShape(" response encoding", `(\w+ response encoding(?: \([^()]*\))?): `+amount),
	newShape("[OmniTiming]", `\[(OmniTiming)\].*? total=`+amount),
	// SGLang
	newShape("] finished in", `\[([A-Za-z_][\w.]*)\] finished in `+amount),
	newShape("Pixel data generated", `(Pixel data generated) successfully in `+amount),
	// LightX2V
	newShape("[Profile]", `\[Profile\] (?:(?:Rank \d+|Single GPU) - )?(?:Level\d_Log )?(.+?):? cost `+amount),
	// FastVideo
	newShape("] Execution completed", `\[(?:[\w.]+\|)?([\w.]+)\] Execution completed in `+amount),
}

func newTiming(name, digits, unit []byte) Timing {
	value, _ := strconv.ParseFloat(string(digits), 64) // too large a number is infinite, and refused later
	seconds := value
	switch strings.ToLower(string(unit)) {
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		seconds /= 1e3
	case "us", "µs", "μs":
		seconds /= 1e6
	case "ns":
		seconds /= 1e9
	case "m", "min", "minute", "minutes":
		seconds *= 60
	case "h", "hour", "hours":
		seconds *= 3600
	}
	return Timing{RawName: name, Value: value, Seconds: seconds}
}

// timings finds the stages on a line that has no colour codes.
func timings(line []byte) []Timing {
	var found []Timing
	known := false
	for _, s := range shapes {
		if !bytes.Contains(line, s.marker) {
			continue
		}
		known = true
		for _, m := range s.pattern.FindAllSubmatch(line, -1) {
			found = append(found, newTiming(m[1], m[2], m[3]))
		}
	}
	if known {
		return found
	}
	return keyValueTimings(line)
}
