package benchtool

import (
	"math"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

// settings are chosen values of a tool's configuration, by paths such as "loadgen.concurrency".
// No others are kept, because a configuration may hold keys and prompts.
type settings map[string]string

// pick reads the next value, which is at path, and keeps those of its parts that are wanted.
// An array stands for its first element that has the part.
func (s settings) pick(d *valueReader, path string, wanted []string) {
	prefix := path + "."
	if path == "" {
		prefix = ""
	}
	isWanted := slices.Contains(wanted, path)
	if !isWanted && !slices.ContainsFunc(wanted, func(part string) bool { return strings.HasPrefix(part, prefix) }) {
		d.Skip()
		return
	}
	switch d.Peek() {
	case '{':
		d.Object(func(key string) { s.pick(d, prefix+key, wanted) })
	case '[':
		d.Array(func() { s.pick(d, path, wanted) })
	default:
		raw := d.Scalar(maxWord)
		if isWanted && s[path] == "" && !jsonscan.IsNull(raw) {
			s[path] = jsonscan.Text(raw)
		}
	}
}

// settings reads an object, and keeps the wanted parts.
func (d *valueReader) settings(wanted ...string) settings {
	s := settings{}
	s.pick(d, "", wanted)
	return s
}

// text is the value at the first of the paths that has one.
func (s settings) text(paths ...string) string {
	for _, path := range paths {
		if s[path] != "" {
			return s[path]
		}
	}
	return ""
}

// number is text as a number, or NaN.
func (s settings) number(paths ...string) float64 { return parseNumber(s.text(paths...)) }

// demand is a stated load. A limit that is missing, infinite or negative is none.
func demand(concurrency, rate float64) facts.Demand {
	return facts.Demand{Stated: true, Concurrency: orZero(concurrency), Rate: orZero(rate)}
}

// limitedDemand is for a tool that always has a limit, so that a load with none is not stated.
func limitedDemand(concurrency, rate float64) facts.Demand {
	if !isMeasured(concurrency) && !isMeasured(rate) {
		return facts.Demand{}
	}
	return demand(concurrency, rate)
}

// work takes a length that was not measured as unknown.
func work(model string, inputTokens, outputTokens float64) facts.Work {
	return facts.Work{Model: model, InputTokens: orZero(inputTokens), OutputTokens: orZero(outputTokens)}
}

// parseDate gives seconds since the epoch, or NaN.
func parseDate(text string) float64 {
	for _, layout := range []string{"20060102-150405", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.UnixMicro()) / 1e6
		}
	}
	return math.NaN()
}

// epoch is x if it can be a run's time in seconds since the epoch, and else 0. A clock that counts from boot gives less.
func epoch(x float64) float64 {
	const year2001, year2286 = 1e9, 1e10
	if x > year2001 && x < year2286 {
		return x
	}
	return 0
}
