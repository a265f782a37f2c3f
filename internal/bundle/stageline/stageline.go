// Package stageline finds stage timings on the lines of inference servers' logs. It stands apart from
// their reader because the reader of request rows needs it too, to tell a results file from a log.
package stageline

import (
	"bytes"
	"iter"
	"regexp"
	"strings"
)

// maxSeconds is over a hundred days: more is a timestamp.
const maxSeconds = 1e7

// Timing is a stage as a line reports it.
type Timing struct {
	RawName []byte
	Value   float64 // in the line's own unit
	Seconds float64
}

var (
	colourCode   = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	noBreakSpace = []byte("\u00a0")

	startUp = regexp.MustCompile(`(?i)warm[-_ ]?up|^load(ing)?[_ ]?(model|weight|checkpoint)|^(model|weight)s?[_ ]?load|^init( |$|_(model|worker|engine))|Total Cost$`)
	// A counter in a name, as in LightX2V's "segment end2end 2/5", would make each call a stage of its own.
	counter = regexp.MustCompile(` \d+ ?/ ?\d+$`)
)

// Name is the stage's name as it is shown. It is "" for start-up work, which serves no request.
func (t Timing) Name() string {
	name := strings.TrimSpace(strings.ToValidUTF8(string(t.RawName), "\uFFFD"))
	if startUp.MatchString(name) {
		return ""
	}
	return counter.ReplaceAllString(name, "")
}

// IsPlausible reports whether the time can be a duration.
func (t Timing) IsPlausible() bool { return t.Seconds <= maxSeconds }

// Scan calls visit with each timing on a line, and with the text that it stood in, less any colour codes.
func Scan(line []byte, visit func(t Timing, text []byte)) {
	for text := range Plain(line) {
		for _, t := range timings(text) {
			visit(t, text)
		}
	}
}

// Plain gives each text that a line showed on a terminal, less any colour codes.
// A progress bar redraws itself with carriage returns, so one line may hold many.
func Plain(line []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for text := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte{'\r'}) {
			if bytes.IndexByte(text, '\x1b') >= 0 {
				text = colourCode.ReplaceAll(text, nil)
			}
			if bytes.Contains(text, noBreakSpace) {
				text = bytes.ReplaceAll(text, noBreakSpace, []byte(" "))
			}
			if !yield(text) {
				return
			}
		}
	}
}

// AnyIn reports whether some line of text times a stage of a request.
func AnyIn(text []byte) bool {
	found := false
	for line := range bytes.Lines(text) {
		Scan(line, func(t Timing, _ []byte) {
			found = found || (t.Name() != "" && t.IsPlausible())
		})
		if found {
			break
		}
	}
	return found
}
