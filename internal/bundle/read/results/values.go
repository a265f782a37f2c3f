package results

import (
	"math"
	"strings"
	"time"

	"stallwatch/internal/jsonscan"
)

// parseSeconds decodes a duration, or gives NaN.
func parseSeconds(raw []byte) float64 {
	if len(raw) > 0 {
		if value, ok := jsonscan.Float(raw); ok && value >= 0 && value <= maxSeconds {
			return value
		}
	}
	return math.NaN()
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC",
	"20060102T150405Z0700", "20060102T150405",
}

// parseTime decodes a point in time as epoch seconds. An absent one is NaN and ok.
func parseTime(raw []byte) (at float64, ok bool) {
	if isBlank(raw) {
		return math.NaN(), true
	}
	if value, ok := jsonscan.Float(raw); ok {
		// 1e11 seconds is the year 5138, so anything larger is in a finer unit.
		for _, perSecond := range [...]float64{1, 1e3, 1e6, 1e9} {
			if math.Abs(value) < 1e11*perSecond {
				return value / perSecond, true
			}
		}
		return math.NaN(), math.IsNaN(value)
	}
	text := strings.ToUpper(string(jsonscan.Bare(raw)))
	if date := len(time.DateOnly); len(text) > date && text[date] == ' ' {
		text = text[:date] + "T" + text[date+1:]
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9, true
		}
	}
	return math.NaN(), false
}

// parseBool decodes true, false, 1 or 0, in any case, and also as a string.
func parseBool(raw []byte) (value, known bool) {
	// The two usual cases need no lower-case copy.
	if len(raw) == 0 {
		return false, false
	}
	if string(raw) == "true" {
		return true, true
	}
	switch strings.ToLower(string(jsonscan.Bare(raw))) {
	case "true", "1", "1.0":
		return true, true
	case "false", "0", "0.0":
		return false, true
	}
	return false, false
}

func isBlank(raw []byte) bool {
	return jsonscan.IsNull(raw) || len(jsonscan.Bare(raw)) == 0
}

// meansNoError reports whether an error field says "no error". NaN is how pandas writes a missing text.
func meansNoError(raw []byte) bool {
	if isBlank(raw) {
		return true
	}
	if raw[0] == '{' || raw[0] == '[' {
		return jsonscan.Space(raw, 1) == len(raw)-1
	}
	return string(raw) == "false" || string(raw) == "0" || string(raw) == "NaN"
}
