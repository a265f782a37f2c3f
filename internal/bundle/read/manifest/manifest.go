package manifest

import (
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/facts/durations"
	"stallwatch/internal/facts/warning"
)

const (
	faultValue = "the duration is not a number; the row counts as unreadable"
	// sampleRows is how many rows recognising a file looks at.
	sampleRows = 50
)

// Table is what one manifest holds.
type Table struct {
	durations.Counter
	Column  string   // that of the durations
	Columns []string // all that were found
	Faults  warning.Faults
}

// Layout is how a text manifest is read.
type Layout interface {
	// Parse streams the whole file, in UTF-8. With an error it still returns the rows before it.
	Parse(io.Reader) (*Table, error)
}

// Recognise returns the layout of a text file that starts with head, or nil if it is no manifest.
// column names the durations, if they do not have a usual name.
func Recognise(name string, head []byte, column string) Layout {
	if layout := recogniseJSON(head, column); layout != nil {
		return layout
	}
	if isKaldi(name, head) {
		return kaldiLayout{}
	}
	if layout := recogniseTable(name, head, column); layout != nil {
		return layout
	}
	return nil
}

var (
	usualNames = []string{"duration_s", "duration", "length", "duration_sec", "duration_secs", "duration_seconds", "audio_duration", "length_s", "duration_ms"}
	separators = regexp.MustCompile(`[^\pL\pN]+`)
	// Benchmarks, their inputs and logs have durations too. These keys give them away, unless the rows also name audio.
	otherKey = regexp.MustCompile(`^(completed|num_prompts|backend|prompt|success|request_id|stage|level|msg|message|event|timestamp|deployment|scenario|fps|epoch|step|loss|pid)$|latency|ttft|throughput|tokens`)
	audioKey = regexp.MustCompile(`audio|wav|recording|speaker|spk|supervisions|utt`)
)

// normalName makes "Duration (s)" duration_s.
func normalName(name string) string {
	return strings.Trim(separators.ReplaceAllString(strings.ToLower(name), "_"), "_")
}

// findColumn gives the index of the durations, or -1, and how many of their unit make a second.
func findColumn(columns []string, chosen string) (at int, perSecond float64) {
	wanted := usualNames
	if chosen != "" {
		wanted = []string{normalName(chosen)}
	}
	normals := make([]string, len(columns))
	for i, column := range columns {
		normals[i] = normalName(column)
	}
	for _, name := range wanted {
		at = slices.Index(normals, name)
		if at < 0 {
			continue
		}
		if strings.HasSuffix(name, "_ms") {
			return at, 1000
		}
		return at, 1
	}
	return -1, 1
}

func anyMatches(pattern *regexp.Regexp, columns []string) bool {
	return slices.ContainsFunc(columns, func(column string) bool { return pattern.MatchString(normalName(column)) })
}

func isOtherData(columns []string) bool {
	return anyMatches(otherKey, columns) && !anyMatches(audioKey, columns)
}

// addText counts a duration that is written as text. A file without lines gives line 0.
func (table *Table) addText(text string, perSecond float64, line int) {
	if value, ok := parseDuration(text); ok {
		table.Add(value / perSecond)
	} else {
		table.addUnreadable(line, faultValue)
	}
}

func (table *Table) addUnreadable(line int, fault string) {
	table.Unreadable++
	if line > 0 {
		table.Faults.Add(line, fault)
	}
}

// parseDuration reads a number as programs and spreadsheets write it. An empty one is NaN.
func parseDuration(text string) (float64, bool) {
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value, true
	}
	text = strings.Join(strings.Fields(strings.ToLower(text)), "") // without any spaces
	text = strings.TrimPrefix(text, "'")                           // a spreadsheet's mark of text
	switch text {
	case "", "-", "null", "none", "na", "n/a", "#n/a":
		return math.NaN(), true
	}
	text = strings.TrimSuffix(strings.TrimSuffix(text, "sec"), "s")
	text = strings.Replace(text, "\u2212", "-", 1) // the typographic minus
	// The later of a comma and a point is the decimal mark. A lone comma is one too: clips of 1,234 s are rare.
	if strings.LastIndexByte(text, ',') > strings.LastIndexByte(text, '.') {
		text = strings.Replace(strings.ReplaceAll(text, ".", ""), ",", ".", 1)
	} else {
		text = strings.ReplaceAll(text, ",", "")
	}
	seconds := 0.0
	for part := range strings.SplitSeq(text, ":") { // 01:03.5
		value, err := strconv.ParseFloat(part, 64)
		if err != nil {
			return 0, false
		}
		seconds = 60*seconds + value
	}
	return seconds, strings.Count(text, ":") <= 2
}
