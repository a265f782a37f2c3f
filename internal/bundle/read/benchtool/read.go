// Package benchtool reads the result files of benchmark tools for model servers.
//
// Files are streamed, and only numbers leave this package: the prompts, answers,
// error texts and keys that they hold reach no result and no warning.
package benchtool

import (
	"context"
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
		counts := run.Counts()
		into.Records += counts.Completed + counts.Failed
		into.Tool = run.Tool // two tools share the format of their summaries
	}
	return err
}

// stem is a file's path less the endings by which a tool tells its summary from its rows.
func stem(path string) string {
	for _, ending := range []string{".gz", ".json", ".jsonl", "_aiperf", "_genai_perf", "_summary", "_individual_responses", "_individual"} {
		path = strings.TrimSuffix(path, ending)
	}
	return path
}
