// Package parsed holds what readers return. It stands between them and package bundle,
// so that no reader imports another, and the code that joins their parts knows no format.
package parsed

import (
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/durations"
	"stallwatch/internal/facts/warning"
	"stallwatch/internal/gpu"
)

// Part is what one file adds to a bundle. The reader that takes the file sets
// its Kind and Records, and those of the other fields that its format has.
type Part struct {
	facts.File
	Warnings []warning.Warning
	// Hint may be left by a reader that nearly took the file, to say what it lacks.
	// It is shown only if nothing in the bundle can be read.
	Hint string

	Series      []*Series
	Runs        []*Run
	Supplement  *Supplement
	Settings    *facts.Settings
	Log         StageLog
	Samples     []*SampleSeries
	Trace       *Trace
	Manifest    *Manifest
	Calibration *facts.Calibration
}

// Warn adds a warning about the whole file. Its text follows the file's name, as in "is empty".
func (p *Part) Warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, warning.About(p.Path, format, args...))
}

// AddFaults adds the warnings about the file's bad lines.
func (p *Part) AddFaults(faults warning.Faults) {
	p.Warnings = append(p.Warnings, faults.Warnings(p.Path)...)
}

// Trace is a profiler's file.
type Trace struct {
	// Recording is nil if the file could not be opened. It is then listed without figures.
	Recording *gpu.Recording
	// Unread says why the file may hold GPU work that the recording lacks. It follows the file's name, as in "is cut short".
	Unread string
}

// Manifest is the durations of a training set's manifest, or of one of its shards.
type Manifest struct {
	Column    string // the name of the column that they came from
	Durations *durations.Counter
}
