// Package benchtool reads the result files of benchmark tools for model servers.
//
// Files are streamed, and only numbers and the names of models and phases leave this package: the prompts, answers,
// error texts and keys that they hold reach no result and no warning.
package benchtool

import (
	"context"
	"path"
	"strings"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// Read is the input.Reader of every tool in formats.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	format := Recognise(file.JSON())
	if format == nil {
		return input.ErrNotMine
	}
	file.BlankComments()
	results, err := format.Parse(file)
	into.Kind = facts.KindBenchmark
	into.Tool = format.Tool
	into.Runs = results.Runs
	into.AddFaults(results.Faults)
	for _, run := range results.Runs {
		run.Stem = stem(file.Path)
		markPhaseExport(run, file.Path)
		counts := run.Counts()
		into.Records += counts.Completed + counts.Failed
		into.Tool = run.Tool // two tools share the format of their summaries
	}
	return err
}

// markPhaseExport knows AIPerf's summary of one phase by its folder, phases/NAME, since nothing in it names the phase.
func markPhaseExport(run *parsed.Run, file string) {
	folder := path.Dir(file)
	if run.Tool != aiperfRows.Tool || run.Rows != nil || len(run.PhaseDemands) > 0 || path.Base(path.Dir(folder)) != "phases" {
		return
	}
	run.Phase = path.Base(folder)
	run.IsRestated = true
	run.IsWarmup = strings.Contains(strings.ToLower(run.Phase), "warmup")
}

// stem is a file's path less the endings by which a tool tells its summary from its rows.
func stem(file string) string {
	for _, ending := range []string{".gz", ".json", ".jsonl", "_aiperf", "_genai_perf", "_summary", "_individual_responses", "_individual"} {
		file = strings.TrimSuffix(file, ending)
	}
	return file
}
