// Package sniff tells what a file is from its content, and opens it as that.
package sniff

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/bundle/read/stagelog"
	"stallwatch/internal/bundle/read/telemetry"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

func binaryKind(name string, head []byte) (facts.Kind, bool) {
	switch {
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return facts.KindSQLite, true
	case bytes.HasPrefix(head, []byte("PAR1")):
		return facts.KindParquet, true
	case bytes.HasPrefix(head, []byte("NVIDIA Tegra Profiler Report")), strings.HasSuffix(name, ".nsys-rep"):
		return facts.KindNsysReport, true
	case archive.IsCompressed(head), archive.IsArchive(head) && packedName.MatchString(name):
		return facts.KindArchive, true
	}
	// A crash can leave a run of zeros in a text file, so a few control bytes do not make it binary.
	start := bytes.Trim(head[:min(len(head), 1024)], "\x00")
	control := 0
	for _, c := range start {
		if c < '\a' || (c > '\r' && c < ' ' && c != 0x1b) {
			control++
		}
	}
	return facts.KindOther, control > len(start)/32 || (len(start) == 0 && len(head) > 0 && !textName.MatchString(name))
}

var (
	// Checkpoints, NumPy files and spreadsheets are zips too, but no one expects them to be opened.
	packedName = regexp.MustCompile(`(?i)\.(tar|tgz|tbz2?|txz|tzst|zip|7z|rar)(\.\w+)?$`)
	textName   = regexp.MustCompile(`(?i)\.(jsonl?|log|txt|out)$`)
	linesName  = regexp.MustCompile(`(?i)\.(jsonl|ndjson)(\.gz)?$`)
	rowsName   = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.\w+)?$`)
	healthName = regexp.MustCompile(`(?i)^(health(z|[-_]?checks?)?|readiness|readyz|liveness|livez)[-_\d]*\.`)

	traceKey    = regexp.MustCompile(`"(traceEvents|deviceProperties)"\s*:\s*\[`)
	traceArray  = regexp.MustCompile(`^\[\s*\{(?s:.*?)"ph"\s*:\s*"\w"`)
	strayHeader = regexp.MustCompile(`^(?:[\w" ]*[,;\t])+"?latency_s\b|^"?latency_s"?[,;\t]`)
	strayKey    = regexp.MustCompile(`[\[,]\s*\{[^{}]*"latency_s"\s*:`)
)

// outputKeys are keys that stand together in the first object of a file that an analysis writes.
var outputKeys = [][]string{
	{"requests_recorded", "groups"},
	{"server_log", "stage", "raw"},
	{"latency_ratio", "contention_pct"},
	{"stage_records", "torch_trace_count"},
	{"bucket", "suggested_micro_batch_size"},
}

func textKind(name string, head []byte) facts.Kind {
	base := path.Base(name)
	text := head[jsonscan.Space(head, 0):]
	isJSON := len(text) > 0 && (text[0] == '{' || text[0] == '[')
	census := sync.OnceValue(func() results.Census { return results.Count(head) })
	switch {
	case isOutput(base, text):
		return facts.KindOutput
	case len(text) == 0:
		return facts.KindEmpty
	case isJSON && (hasTraceKey(text) || traceArray.Match(text[:min(len(text), 1100)])), strings.HasSuffix(base, ".pt.trace.json"):
		return facts.KindTorchTrace
	case isJSON && bytes.Contains(text[:min(len(text), 100)], []byte(`"stallwatch_calibration"`)):
		return facts.KindCalibration
	case isJSON && benchtool.Recognise(text) != nil:
		return facts.KindBenchmark
	case telemetry.Recognise(head):
		return facts.KindTelemetry
	case base == settings.FileName && census().Rows == 0:
		return facts.KindSettings
	case isJSON && isHealthCheck(base, census()):
		return facts.KindHealthCheck
	case isResults(base, head, census()):
		return facts.KindResults
	case strayHeader.Match(text), isJSON && bytes.Contains(text, []byte(`"latency_s"`)) && strayKey.Match(text):
		return facts.KindStrayRows
	case base == "results.jsonl":
		return facts.KindResults // so that its lines are named as bad
	}
	return facts.KindText
}

func hasTraceKey(text []byte) bool {
	return (bytes.Contains(text, []byte(`"traceEvents"`)) || bytes.Contains(text, []byte(`"deviceProperties"`))) && traceKey.Match(text)
}

func isOutput(base string, text []byte) bool {
	if len(bytes.Trim(text, "[] \r\n")) == 0 {
		return base == "stage_log_extract.jsonl" || base == "bottleneck_comparisons.json"
	}
	if bytes.HasPrefix(text, []byte("deployment,scenario,completed,latency_mean_s")) {
		return true
	}
	if text[0] == '<' {
		return bytes.Contains(text[:min(len(text), 2<<10)], []byte(`<meta name="generator" content="Stallwatch export"`))
	}
	text = bytes.TrimLeft(text, "[ \t\r\n")
	if len(text) == 0 || text[0] != '{' {
		return false
	}
	// A long value may reach past the head, so the last key is found by search.
	var keys []string
	jsonscan.Object(text, 0, func(key, _ []byte) { keys = append(keys, string(key)) })
	return slices.ContainsFunc(outputKeys, func(want []string) bool {
		return slices.Contains(keys, want[0]) && !slices.ContainsFunc(want[1:], func(key string) bool {
			return !bytes.Contains(text, []byte(`"`+key+`"`))
		})
	})
}

// isHealthCheck goes by the name, or by the lack of any latency. Requests that all failed may lack one too,
// but then none passed, and there is more than one.
func isHealthCheck(base string, census results.Census) bool {
	if census.Rows == 0 || census.Named > 0 || base == "results.jsonl" {
		return false
	}
	return healthName.MatchString(base) || (census.Timed == 0 && (census.Passed > 0 || (census.Lines == 1 && !linesName.MatchString(base))))
}

// isResults accepts rows among other text, unless that text is a server's log.
func isResults(base string, head []byte, census results.Census) bool {
	isLog := func() bool {
		log, _ := stagelog.Read(bytes.NewReader(head), nil) // reading memory cannot fail
		return len(log.Records) > 0
	}
	switch {
	case census.Rows == 0:
		// JSON Lines that do not start as JSON are read all the same, so that the bad lines are named.
		return linesName.MatchString(base) && !startsAsJSON(head) && !isLog()
	case census.Rows == census.Lines:
		return census.Rows > 1 || census.Clear > 0 || !strings.HasSuffix(base, ".json") // else it is a setting, such as a target latency
	case rowsName.MatchString(base):
		return census.Clear > 0 || !isLog()
	}
	return 2*census.Rows >= census.Lines && !isLog()
}

func startsAsJSON(head []byte) bool {
	at := jsonscan.Space(head, 0)
	return (head[at] == '{' || head[at] == '[') && jsonscan.Value(head, at) != jsonscan.Bad
}
