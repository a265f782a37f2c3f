// Package results reads request rows: what a benchmark client recorded about each request.
package results

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strings"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/stageline"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

const usualName = "results.jsonl"

var (
	jsonLinesName   = regexp.MustCompile(`(?i)\.(jsonl|ndjson)(\.gz)?$`)
	jsonName        = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.\w+)?$`)
	healthCheckName = regexp.MustCompile(`(?i)^(health(z|[-_]?checks?)?|readiness|readyz|liveness|livez)[-_\d]*\.`)

	latencyColumn = regexp.MustCompile(`^(?:[\w" ]*[,;\t])+"?latency_s\b|^"?latency_s"?[,;\t]`)
	nestedLatency = regexp.MustCompile(`[\[,]\s*\{[^{}]*"latency_s"\s*:`)
)

// Read is the input.Reader of request rows. It also takes the files that look like rows but do not count, to say why.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	found := takeCensus(file.Head())
	switch {
	case isHealthCheck(file, found):
		into.Kind = facts.KindHealthCheck
		into.Warn("was taken for a health check, so it does not count; request rows have a latency_s and a scenario")
		return nil
	case holdsRows(file, found):
		return readRows(file, into)
	case hasStrayLatencies(file.Text()):
		into.Kind = facts.KindStrayRows
		into.Warn("has latency_s values, but was not read: request rows are JSON Lines or one JSON array")
		return nil
	case file.Name() == usualName:
		return readRows(file, into) // so that its lines are named as bad
	}
	return input.ErrNotMine
}

func readRows(file *input.File, into *parsed.Part) error {
	rows, err := Parse(file, cmp.Or(file.Options.MaxLine, MaxLine))
	into.Kind = facts.KindResults
	into.Series = rows.Series
	into.AddFaults(rows.Faults)
	for _, series := range rows.Series {
		into.Records += series.Len()
	}
	return err
}

// isHealthCheck goes by the file's name, or by the lack of any latency.
func isHealthCheck(file *input.File, found census) bool {
	name := file.Name()
	if found.rows == 0 || found.withScenarioOrID > 0 || name == usualName || !jsonscan.OpensContainer(file.Head()) {
		return false
	}
	if healthCheckName.MatchString(name) {
		return true
	}
	// Real requests may lack a latency too, but only if they all failed, and they do not come alone.
	isLoneObject := found.lines == 1 && !jsonLinesName.MatchString(name)
	return found.withLatency == 0 && (found.succeeded > 0 || isLoneObject)
}

// holdsRows accepts rows among other text, unless that text is a server's log.
func holdsRows(file *input.File, found census) bool {
	name := file.Name()
	isLog := func() bool { return stageline.AnyIn(file.Head()) }
	switch {
	case found.rows == 0:
		// JSON Lines that do not start as JSON are read all the same, so that the bad lines are named.
		startsAsJSON := file.JSON() != nil && jsonscan.Value(file.JSON(), 0) != jsonscan.Bad
		return jsonLinesName.MatchString(name) && !startsAsJSON && !isLog()
	case found.rows == found.lines:
		// One object with only a latency is a setting, such as a target.
		isSetting := found.rows == 1 && found.withOtherFields == 0 && strings.HasSuffix(name, ".json")
		return !isSetting
	case jsonName.MatchString(name):
		return found.withOtherFields > 0 || !isLog()
	}
	return 2*found.rows >= found.lines && !isLog()
}

// hasStrayLatencies finds rows in a shape that is not read: a table, or a list inside an object.
func hasStrayLatencies(text []byte) bool {
	if latencyColumn.Match(text) {
		return true
	}
	return jsonscan.OpensContainer(text) && bytes.Contains(text, []byte(`"latency_s"`)) && nestedLatency.Match(text)
}
