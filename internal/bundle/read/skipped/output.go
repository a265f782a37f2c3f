package skipped

import (
	"bytes"
	"context"
	"slices"

	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

// OwnOutput takes what an earlier analysis wrote into the folder, so that a second analysis gives the same report.
func OwnOutput(_ context.Context, file *input.File, into *parsed.Part) error {
	if !isOutput(file.Name(), file.Text()) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindOutput
	return nil
}

// BenchRecord takes what `gpuagent bench` keeps for people, so that the stages in a server's whole log are not counted twice.
func BenchRecord(_ context.Context, file *input.File, into *parsed.Part) error {
	if !bytes.HasPrefix(file.Text(), []byte(benchfile.Record)) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindOther
	return nil
}

func isOutput(name string, text []byte) bool {
	const generatorWithin = 2 << 10
	switch {
	case len(bytes.Trim(text, "[] \r\n")) == 0: // an empty list can be told only by its name
		return name == "stage_log_extract.jsonl" || name == "bottleneck_comparisons.json"
	case bytes.HasPrefix(text, []byte("deployment,scenario,completed,latency_mean_s")):
		return true
	case text[0] == '<':
		return bytes.Contains(text[:min(len(text), generatorWithin)], []byte(`<meta name="generator" content="Stallwatch export"`))
	}
	return isOutputObject(bytes.TrimLeft(text, "[ \t\r\n"))
}

// outputMarks tell each JSON output by a key of its first object, and by others that follow.
// A long value may reach past the head, so those others are searched for and not parsed.
var outputMarks = map[string][]string{
	"requests_recorded": {"groups"},
	"server_log":        {"stage", "raw"},
	"latency_ratio":     {"contention_pct"},
	"stage_records":     {"torch_trace_count"},
	"bucket":            {"suggested_micro_batch_size"},
}

func isOutputObject(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("{")) {
		return false
	}
	isMissing := func(key string) bool { return !bytes.Contains(text, []byte(`"`+key+`"`)) }
	found := false
	jsonscan.Object(text, 0, func(key, _ []byte) {
		others, isMark := outputMarks[string(key)]
		if isMark && !slices.ContainsFunc(others, isMissing) {
			found = true
		}
	})
	return found
}
