package stageline

import (
	"bytes"
	"regexp"
	"time"
)

// maxKeyValueLine keeps dumps of settings and one-line JSON files away from this, the loosest shape.
const maxKeyValueLine = 4096

var (
	mentionsStage = regexp.MustCompile(`(?i)\bstage\b|_stage\b|stage_name|timing`)
	// Without "=" or ":" this could be prose, so the duration must then follow at once.
	stageKey = regexp.MustCompile(`\b(?:\w*stage|stage_name)(?:"? ?[=:] ?["']?([\w./-]+)| ([\w./-]+):? (?:time|duration))`)
	nameKey  = regexp.MustCompile(`\bname(?:"? ?[=:] ?["']?([\w./-]+)| ([\w./-]+):? (?:time|duration))`)
	// durationKey has the groups that are listed below.
	durationKey = regexp.MustCompile(`\b(\w*?)(?:time|duration)(?:(?:_in)?[_ ]?[(\[]?(?i:` + unit + `)[)\]]?)?"?[=: ]+"?` +
		`(?:((?:\d+[hm])+[\d.]+[ms])\b|([1-9]\d{0,2}(?:,\d{3})+\b(?:\.\d+)?|` + number + `)(?: ?[(\[]?(?i:` + unit + `)(?:$|[^\w=:])|([-:/,]\d))?)`)
	notDuration = regexp.MustCompile(`(?i)(^|_)(start|end|finish|begin|create|arrival|date|avg|average|mean|max|min|remaining|cumulative|queue|wait|init)(e?d)?(_|$)`)
	didFail     = regexp.MustCompile(`(?i)status"?[=:] ?"?(?:fail|error)|success"?[=:] ?"?false`)
)

// The groups of durationKey.
const (
	groupPrefix    = 1 // gpu_ in gpu_time_ms
	groupKeyUnit   = 2 // ms in gpu_time_ms
	groupCompound  = 3 // a value such as 1m30s
	groupNumber    = 4
	groupValueUnit = 6
	groupClock     = 7 // what shows the number to be the start of a date or a time of day
)

// keyValueTimings reads lines such as "stage=denoise time_s=12.5".
func keyValueTimings(line []byte) []Timing {
	hasEither := func(a, b string) bool { return bytes.Contains(line, []byte(a)) || bytes.Contains(line, []byte(b)) }
	if len(line) > maxKeyValueLine || !hasEither("stage", "name") || !hasEither("time", "duration") {
		return nil
	}
	if !mentionsStage.Match(line) || didFail.Match(line) {
		return nil
	}
	keys := stageKey.FindAllSubmatchIndex(line, -1)
	if keys == nil {
		keys = nameKey.FindAllSubmatchIndex(line, -1)
	}
	var found []Timing
	for i, key := range keys {
		// One of the two groups has the name. The offsets of the other are -1.
		from, to := max(key[2], key[4]), max(key[3], key[5])
		rest := line[to:]
		if i+1 < len(keys) {
			rest = line[to:keys[i+1][0]]
		}
		if t, ok := durationIn(rest); ok {
			t.RawName = line[from:to]
			found = append(found, t)
		}
	}
	return found
}

// durationIn prefers a plain time or duration to one with a prefix, such as gpu_time.
func durationIn(text []byte) (best Timing, ok bool) {
	for _, m := range durationKey.FindAllSubmatch(text, -1) {
		prefix := m[groupPrefix]
		if m[groupClock] != nil || notDuration.Match(prefix) || (ok && len(prefix) > 0) {
			continue
		}
		best, ok = timingOf(m), true
		if len(prefix) == 0 {
			break
		}
	}
	return best, ok
}

// timingOf converts a match of durationKey.
func timingOf(m [][]byte) Timing {
	if length, err := time.ParseDuration(string(m[groupCompound])); err == nil {
		return Timing{Value: length.Seconds(), Seconds: length.Seconds()}
	}
	unit := m[groupValueUnit]
	if unit == nil {
		unit = m[groupKeyUnit]
	}
	return newTiming(nil, bytes.ReplaceAll(m[groupNumber], []byte(","), nil), unit)
}
