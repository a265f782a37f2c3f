// Package limit words the refusal of input that is too much, and holds work to a budget of memory and time.
package limit

import (
	"regexp"

	"stallwatch/internal/fault"
)

// Exceeded refuses input that is past a limit. what says what is too much, as in
// "it has more entries"; most is the limit, and flag the flag that sets it.
func Exceeded(what, most, flag string) *fault.Error {
	return fault.New(fault.OverLimit, "%s than the limit of %s (%s)", what, most, flag)
}

var exceededText = regexp.MustCompile(` than the limit of [^()]+ \(--[a-z-]+\)$`)

// WasExceeded reports whether a failed report's reason came from Exceeded. Only that text is stored, not its code.
func WasExceeded(reason string) bool { return exceededText.MatchString(reason) }
