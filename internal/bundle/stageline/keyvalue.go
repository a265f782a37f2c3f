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
	// It captures the key's prefix and unit, then a value such as 1m30s, or a number, its unit and what makes it a clock.
	durationKey = regexp.MustCompile(`\b(\w*?)(?:time|duration)(?:(?:_in)?[_ ]?[(\[]?(?i:` + unit + `)[)\]]?)?"?[=: ]+"?` +
		`(?:((?:\d+[hm])+[\d.]+[ms])\b|([1-9]\d{0,2}(?:,\d{3})+\b(?:\.\d+)?|` + number + `)(?: ?[(\[]?(?i:` + unit + `)(?:$|[^\w=:])|([-:/,]\d))?)`)
	notDuration = regexp.MustCompile(`(?i)(^|_)(start|end|finish|begin|create|arrival|date|avg|average|mean|max|min|remaining|cumulative|queue|wait|init)(e?d)?(_|$)`)
	didFail     = regexp.MustCompile(`(?i)status"?[=:] ?"?(?:fail|error)|success"?[=:] ?"?false`)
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
		prefix, keyUnit, compound, digits, valueUnit, clock := m[1], m[2], m[3], m[4], m[6], m[7]
		if clock != nil || notDuration.Match(prefix) || (ok && len(prefix) > 0) {
			continue
		}
		if valueUnit == nil {
			valueUnit = keyUnit
		}
		best, ok = newTiming(nil, bytes.ReplaceAll(digits, []byte(","), nil), valueUnit), true
		if length, err := time.ParseDuration(string(compound)); err == nil {
			best = Timing{Value: length.Seconds(), Seconds: length.Seconds()}
		}
		if len(prefix) == 0 {
			break
		}
	}
	return best, ok
}
