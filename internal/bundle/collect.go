// Package bundle reads an uploaded archive or a folder, and joins what the readers found into facts.
package bundle

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/bundle/read/stagelog"
	"stallwatch/internal/bundle/read/telemetry"
	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/warning"
	"stallwatch/internal/fault"
)

const (
	maxFiles    = 1000
	maxWarnings = 1000
)

// Options say how to read a bundle.
type Options struct {
	// Attachments asks for the bulky parts too: the stage extract, timelines and whole profiles.
	Attachments bool
	// Nsys is the program that converts a .nsys-rep. By default it is looked for on the PATH.
	Nsys string
	// DurationColumn names the durations of manifests, if they do not have a usual name.
	DurationColumn string
	// TempDir takes the files that cannot be streamed, each up to MaxSpill bytes. Both have defaults.
	TempDir  string
	MaxSpill int64
	// Container bounds the walk. MaxLine, of a request row in bytes, and MaxGroups have defaults.
	Container          archive.Limits
	MaxLine, MaxGroups int
}

// Collect reads a bundle. A fault of the bundle's own has the code Unusable, and a passed limit OverLimit.
func Collect(ctx context.Context, source archive.Source, options Options) (*facts.Analysis, error) {
	c := &collector{Options: options, manifests: map[string]*manifestSet{}}
	source.Limits = options.Container
	skipped, err := archive.Walk(ctx, source, func(from archive.Entry) error { return c.visit(ctx, from) })
	if err != nil {
		return nil, err
	}
	// Entries arrive in any order; the same name may even come twice.
	slices.SortFunc(c.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Size, b.Size))
	})
	return c.join(source, skipped)
}

// entry is what was read from one file.
type entry struct {
	facts.File
	warnings    []warning.Warning
	series      []*results.Series
	runs        []*benchtool.Run
	settings    *settings.Settings
	log         stagelog.Log
	extract     []byte
	trace       *traceFile
	calibration *facts.Calibration
	columns     []string // of a table that is no manifest
	samples     []*telemetry.Series
}

func (e *entry) warn(format string, args ...any) {
	e.warnings = append(e.warnings, warning.About(e.Path, format, args...))
}

type collector struct {
	Options
	mutex   sync.Mutex
	entries []*entry
	// manifests are merged as they are read, since there may be thousands of shards.
	manifests map[string]*manifestSet
}

func (c *collector) visit(ctx context.Context, from archive.Entry) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading %s: %v", from.Path, cause)
		}
	}()
	e := &entry{File: facts.File{Path: from.Path, Size: from.Size, Kind: facts.KindOther}}
	if err := c.read(ctx, e, from); isOurs(err) {
		return err
	} else if err != nil {
		kept := ""
		if e.Records > 0 || (e.trace != nil && e.trace.Opened) {
			kept = "; what came before that was read"
		}
		e.warn("the file %s%s", archive.Explain(err), kept)
	}
	if e.Kind != facts.KindOutput {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.entries = append(c.entries, e)
	}
	return nil
}

func (c *collector) read(ctx context.Context, e *entry, from archive.Entry) error {
	file, err := sniff.Open(from, c.DurationColumn)
	if err != nil {
		return err
	}
	defer file.Close()
	switch e.Kind = file.Kind; e.Kind {
	case facts.KindResults:
		return readRows(e, file, c.MaxLine)
	case facts.KindBenchmark:
		return readBenchmark(e, file)
	case facts.KindSettings:
		return readSettings(e, file)
	case facts.KindText:
		if e.columns = file.Columns; file.HasRows {
			e.warn("was read as a log, so the request rows in it do not count")
		}
		return readLog(e, file, c.Attachments)
	case facts.KindTorchTrace, facts.KindNsysReport, facts.KindSQLite:
		return c.readTrace(ctx, e, file)
	case facts.KindTelemetry:
		return readTelemetry(e, file)
	case facts.KindManifest, facts.KindParquet:
		return c.readManifest(ctx, e, file)
	case facts.KindCalibration:
		return readCalibration(e, file)
	case facts.KindArchive:
		e.warn("is an archive inside the bundle, and was not opened; unpack it first")
	case facts.KindHealthCheck:
		e.warn("was taken for a health check, so it does not count; request rows have a latency_s and a scenario")
	case facts.KindStrayRows:
		e.warn("has latency_s values, but was not read: request rows are JSON Lines or one JSON array")
	default:
	}
	return nil
}

// analysis is the facts while they are being joined.
type analysis facts.Analysis

func (c *collector) join(source archive.Source, warnings []warning.Warning) (*facts.Analysis, error) {
	a := &analysis{Facts: facts.Facts{Version: facts.Version, FileCount: len(c.entries)}, Attachments: map[string][]byte{}}
	location, err := filepath.Abs(source.Path)
	if err != nil {
		return nil, err
	}
	stated := findSettings(c.entries)
	rows := labelParts(c.entries, stated, cmp.Or(source.Name, location))
	runs := runParts(c.entries, stated, rows)
	all := slices.Concat(rows, runs)
	warnOfMissingPhases(c.entries, all)
	owners := owners{owner.NewIndex(works(all)), stated}
	if err := a.addRequests(append(dropCopies(rows), runs...), c.Options); err != nil {
		return nil, err
	}
	a.addSettings(stated)
	a.addStages(c.entries, owners, c.Attachments)
	a.addTraces(c.entries, owners)
	a.addManifests(c.manifests, c.entries)
	if err := a.addTelemetry(c.entries, owners, c.Attachments); err != nil {
		return nil, err
	}
	for _, e := range c.entries {
		warnings = append(warnings, e.warnings...)
	}
	a.Files, a.Warnings = listFiles(c.entries), boundWarnings(warnings)
	if len(a.Groups)+len(a.Stages)+len(a.Traces)+len(a.Telemetry)+len(a.Manifests) == 0 {
		return nil, fault.New(fault.Unusable, "%s", c.whyEmpty(&a.Facts))
	}
	return (*facts.Analysis)(a), nil
}

// listFiles lists what was read, and as many other files as there is room for.
func listFiles(entries []*entry) []facts.File {
	isRead := func(e *entry) bool { return e.Records > 0 || e.Tool != "" || isTrace(e.Kind) }
	room := maxFiles
	for _, e := range entries {
		if isRead(e) {
			room--
		}
	}
	var files []facts.File
	for _, e := range entries {
		if !isRead(e) {
			room--
		}
		if len(files) < maxFiles && (isRead(e) || room >= 0) {
			files = append(files, e.File)
		}
	}
	return files
}

func boundWarnings(warnings []warning.Warning) []warning.Warning {
	warning.Sort(warnings)
	if len(warnings) <= maxWarnings {
		return warnings
	}
	rest := warning.Warning{Path: warnings[maxWarnings].Path}
	for _, w := range warnings[maxWarnings:] {
		rest.Count += w.Count
	}
	rest.Message = fmt.Sprintf("%d more warnings, for this file and those after it, are not listed", rest.Count)
	return append(warnings[:maxWarnings], rest)
}

func (c *collector) whyEmpty(f *facts.Facts) string {
	reason := "it holds no request rows, benchmark results, stage timings, traces, GPU samples or manifests; rows are JSON objects with a latency_s, one on each line"
	if f.Warmup > 0 {
		reason = "it holds only warm-up requests"
	}
	if len(f.Warnings) > 0 {
		reason += fmt.Sprintf(" (%s: %s)", f.Warnings[0].Place(), f.Warnings[0].Message)
	} else if at := slices.IndexFunc(c.entries, func(e *entry) bool { return e.columns != nil }); at >= 0 {
		reason += fmt.Sprintf(" (%s %s)", c.entries[at].Path, c.noColumn(c.entries[at].columns))
	}
	return reason
}
