// Package limit words refusals, and holds work to a budget of memory and time.
package limit

import (
	"fmt"
	"regexp"
)

// Error refuses input that is past a limit.
type Error struct {
	// What is too much, as in "it has more entries".
	What  string
	Limit string
	// Flag sets the limit.
	Flag string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s than the limit of %s (%s)", e.What, e.Limit, e.Flag)
}

var refusal = regexp.MustCompile(` than the limit of [^()]+ \(--[a-z-]+\)$`)

// IsRefusal reports whether a stored reason is the text of an Error.
func IsRefusal(reason string) bool { return refusal.MatchString(reason) }
