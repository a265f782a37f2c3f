package facts

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"stallwatch/internal/facts/durations"
)

// Manifest is the durations of one manifest, or of a set of shards.
type Manifest struct {
	Path      string           `json:"path"` // with a * where shards differ
	Shards    int              `json:"shards"`
	Column    string           `json:"column"`
	Durations durations.Packed `json:"durations"`
}

// Calibration is the file that stallwatch.calibrate writes.
type Calibration struct {
	Path     string `json:"path"`
	Device   string `json:"device"`
	MaxBatch int    `json:"max_batch"`
	Buckets  []struct {
		MaxDuration float64 `json:"max_duration_s"`
		BatchSize   int     `json:"micro_batch_size"`
	} `json:"buckets"`
}

// NoColumnMessage says that a table lacks the column of durations, or the chosen one.
func NoColumnMessage(chosen string, columns []string) string {
	return fmt.Sprintf("has no column %s; its columns are %s. Choose one on its page, or with --duration-column", cmp.Or(chosen, "of durations"), ListColumns(columns))
}

var noColumn = regexp.MustCompile(`has no column .*; its columns are (.*?)(?: and \d+ more)?\. \w+ one `)

// ColumnsOffered finds the columns in a text that holds a NoColumnMessage. It is nil for any other.
func ColumnsOffered(text string) []string {
	match := noColumn.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return strings.Split(match[1], ", ")
}

// ListColumns names a table's first columns.
func ListColumns(columns []string) string {
	const shown = 30
	if len(columns) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(columns[:shown], ", "), len(columns)-shown)
	}
	return strings.Join(columns, ", ")
}
