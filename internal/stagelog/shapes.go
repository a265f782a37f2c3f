package stagelog

import (
	"bytes"
	"regexp"
	"strconv"
)

const (
	number = `(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+)`
	unit   = `(ms|msecs?|milliseconds?|us|µs|ns|s|secs?|seconds?|min|minutes?)`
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

// timing is a stage as a line reports it.
type timing struct {
	name           []byte
	value, seconds float64
}

func newTiming(name, digits, unit []byte) timing {
	value, _ := strconv.ParseFloat(string(digits), 64) // too large a number is infinite, and refused later
	seconds := value
	switch string(unit) {
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		seconds /= 1e3
	case "us", "µs":
		seconds /= 1e6
	case "ns":
		seconds /= 1e9
	case "min", "minute", "minutes":
		seconds *= 60
	}
	return timing{name, value, seconds}
}

// timings finds the stages on a line that has no colour codes.
func timings(line []byte) []timing {
	var found []timing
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

// maxKeyValueLine keeps dumps of settings and one-line JSON files away from the loosest shape.
const maxKeyValueLine = 4096

var (
	mentionsStage = regexp.MustCompile(`(?i)stage|timing`)
	// Without "=" or ":" this could be prose, so the duration must then follow at once.
	stageKey    = regexp.MustCompile(`\b(?:\w*stage|(?:stage_)?name)(?:"? ?[=:] ?["']?([\w./-]+)| ([\w./-]+):? (?:time|duration))`)
	durationKey = regexp.MustCompile(`\b(\w*?)(?:time|duration)(?:[_ ]?\(?` + unit + `\)?)?"?[=: ]+"?((?:\d{1,3}(?:,\d{3})+\.\d+)|` + number + `)(?: ?` + unit + `\b|([-:/]\d))?`)
	notDuration = regexp.MustCompile(`(?i)start|end_?$|finish|begin|creat|arriv|date|avg|average|mean|max|min_|remain|cumul`)
	didFail     = regexp.MustCompile(`(?i)status"?[=:] ?"?(?:fail|error)|success"?[=:] ?"?false`)
)

// keyValueTimings reads lines such as "stage=denoise time_s=12.5".
func keyValueTimings(line []byte) []timing {
	hasEither := func(a, b string) bool { return bytes.Contains(line, []byte(a)) || bytes.Contains(line, []byte(b)) }
	if len(line) > maxKeyValueLine || !hasEither("stage", "name") || !hasEither("time", "duration") {
		return nil
	}
	if !mentionsStage.Match(line) || didFail.Match(line) {
		return nil
	}
	var found []timing
	keys := stageKey.FindAllSubmatchIndex(line, -1)
	for i, key := range keys {
		from, to := max(key[2], key[4]), max(key[3], key[5])
		rest := line[to:]
		if i+1 < len(keys) {
			rest = line[to:keys[i+1][0]]
		}
		for _, m := range durationKey.FindAllSubmatch(rest, -1) {
			prefix, keyUnit, digits, valueUnit, clock := m[1], m[2], m[3], m[5], m[6]
			if clock != nil || notDuration.Match(prefix) {
				continue
			}
			if valueUnit == nil {
				valueUnit = keyUnit
			}
			found = append(found, newTiming(line[from:to], bytes.ReplaceAll(digits, []byte(","), nil), valueUnit))
			break
		}
	}
	return found
}
