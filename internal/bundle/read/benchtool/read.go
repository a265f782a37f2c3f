// Package benchtool reads the result files of benchmark tools for model servers.
//
// Files are streamed, and only numbers and the names of models and phases leave this package: the prompts, answers,
// error texts and keys that they hold reach no result and no warning.
package benchtool

import (
	"context"
	"path"
	"regexp"
	"slices"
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
	into.Tool = format.Tool
	keep(results, file.Path, into)
	return err
}

// keep puts a file's results into its part.
func keep(results Results, file string, into *parsed.Part) {
	into.Kind = facts.KindBenchmark
	into.Runs = results.Runs
	into.AddFaults(results.Faults)
	for _, run := range results.Runs {
		run.Stem = stem(file)
		if run.Tool == evalscopeSummary.Tool {
			run.Stem = evalscopeStem(file)
			run.Name = path.Base(run.Stem)
		}
		markPhaseExport(run, file)
		counts := run.Counts()
		into.Records += counts.Completed + counts.Failed
		into.Tool = run.Tool // two tools share the format of their summaries
	}
	if results.Supplement != nil {
		into.Supplement = results.Supplement
		into.Supplement.Stem = evalscopeStem(file) // no other tool has any
	}
}

// markPhaseExport knows AIPerf's summary of one phase by its folder, phases/NAME. It holds the
// configuration of the whole benchmark, and nothing in it says which phase it is about.
func markPhaseExport(run *parsed.Run, file string) {
	folder := path.Dir(file)
	if run.Tool != aiperfRows.Tool || run.Rows != nil || path.Base(path.Dir(folder)) != "phases" {
		return
	}
	name := path.Base(folder)
	load, isMeasured := run.PhaseDemands[name]
	isWarmup := slices.Contains(run.WarmupPhases, name) || (!isMeasured && strings.Contains(strings.ToLower(name), "warmup"))
	if len(run.PhaseDemands) > 0 && !isMeasured && !isWarmup {
		return // a user named the folder, and it has a whole benchmark
	}
	if len(run.PhaseDemands) > 0 {
		run.Demand = load
	}
	run.Phase = name
	run.IsRestated = true
	run.IsWarmup = isWarmup
	run.PhaseDemands = nil
	run.Notes = slices.DeleteFunc(run.Notes, func(note string) bool { return note == noteMixedPhases })
}

// stem is a file's path less the endings by which a tool tells its summary from its rows.
func stem(file string) string {
	for _, ending := range []string{".gz", ".json", ".jsonl", "_aiperf", "_genai_perf", "_summary", "_individual_responses", "_individual"} {
		file = strings.TrimSuffix(file, ending)
	}
	return file
}

var evalscopeEnding = regexp.MustCompile(`_(summary|percentile|args|data)([^/]*)\.(json|db)(\.gz)?$`)

// evalscopeStem is what the paths of a run's four files share, even if each was given a further ending.
func evalscopeStem(file string) string { return evalscopeEnding.ReplaceAllString(file, "$2") }
