package results_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/facts/warning"
)

func read(t *testing.T, text string) (byOutcome [3][]parsed.Request, warnings []warning.Warning) {
	file, err := results.Parse(strings.NewReader(text), results.MaxLine)
	require.NoError(t, err)
	for _, series := range file.Series {
		for outcome, requests := range series.Requests {
			byOutcome[outcome] = append(byOutcome[outcome], requests...)
		}
	}
	return byOutcome, file.Faults.Warnings("f")
}

func latencies(requests []parsed.Request) (all []float64) {
	for _, r := range requests {
		all = append(all, r.Latency)
	}
	return all
}

func lines(warnings []warning.Warning) (all []int) {
	for _, w := range warnings {
		all = append(all, *w.Line)
	}
	return all
}

func TestLayoutsGiveTheSameRows(t *testing.T) {
	// Enough rows for several chunks, with a bad line late in the file where the layout has lines.
	const n = 40_000
	for name, layout := range map[string]struct{ open, row, between, end string }{
		"JSON Lines":      {"", `{"latency_s": %d, "x": NaN}`, "\n", "\n"},
		"CRLF and blanks": {"\r\n", `{"latency_s": "%d"}`, "\r\n\r\n", ""},
		"all on one line": {"", `{"latency_s":%d,"p":"}\n{"}`, "", ""},
		"array on a line": {"[", `{"latency_s": %d}`, ", ", "]"},
		"pretty array":    {"[\n", "  {\n    \"latency_s\": %d,\n    \"x\": [{\"latency_s\": 0}]\n  }", ",\n", "\n]\n"},
		"no indentation":  {"", "{\n\"latency_s\": %d,\n\"x\": [\n{\n},\n{\n}\n]\n}", "\n", "\n"},
		"joined with BOM": {"", "\uFEFF{\"latency_s\": %d}", "\n", ""},
	} {
		var rows []string
		var want []float64
		for i := range n {
			rows, want = append(rows, fmt.Sprintf(layout.row, i)), append(want, float64(i))
		}
		text := layout.open + strings.Join(rows, layout.between) + layout.end
		got, warnings := read(t, text+"\nKilled\n")
		require.Equal(t, want, latencies(got[parsed.Succeeded]), name)
		require.Equal(t, []int{strings.Count(text, "\n") + 2}, lines(warnings), name)
	}
}

func TestABadLineIsNamedAndTakesNoOtherWithIt(t *testing.T) {
	for _, bad := range []string{
		`{"deployment": "P1", "scena`, `{"latency_s":`, `{"latency_s": 1,`, `{"x": [`, `{`, `[1, 2]`, `null`, `Traceback:`, `{"config": {}}`,
		`{"success": true}`, `{"latency_s": NaN}`, `{"latency_s": -1}`, `{"latency_s": 1e999}`, `{"latency_s": "1,5"}`, `{"latency_s": 1, "success": "maybe"}`,
	} {
		got, warnings := read(t, "{\"latency_s\": 1}\n"+bad+"\n{\"latency_s\": 2}\n{\"latency_s\": 3}\n")
		require.Equal(t, []float64{1, 2, 3}, latencies(got[parsed.Succeeded]), bad)
		require.Empty(t, got[parsed.Failed], bad)
		require.Equal(t, []int{2}, lines(warnings), bad)
	}
}

func TestADamagedPrettyObjectIsOneFault(t *testing.T) {
	got, warnings := read(t, "[\n  {\n    \"a\": \"b\"c\",\n    \"latency_s\": 1\n  },\n  {\n    \"latency_s\": 2\n  }\n]")
	require.Equal(t, []float64{2}, latencies(got[parsed.Succeeded]))
	require.Equal(t, []int{2}, lines(warnings))
}

func TestOutcomes(t *testing.T) {
	for fields, want := range map[string]parsed.Outcome{
		`"success": "TRUE", "latency_s": 1`:                    parsed.Succeeded,
		`"success": 1, "latency_s": 0, "error": ""`:            parsed.Succeeded,
		`"latency_s": 1, "error": null, "warmup": false`:       parsed.Succeeded,
		`"success": null, "latency_s": 1, "error": {}`:         parsed.Succeeded,
		`"success": "0", "latency_s": 1`:                       parsed.Failed,
		`"success": false, "latency_s": -1`:                    parsed.Failed,
		`"success": true, "latency_s": 1, "error": "died"`:     parsed.Failed,
		`"latency_s": 1, "error": {"code": 500}`:               parsed.Failed,
		`"deployment": "P1", "scenario": "s"`:                  parsed.Failed,
		`"success": false, "latency_s": 400, "warmup": "True"`: parsed.Warmup,
	} {
		got, warnings := read(t, "{"+fields+"}")
		require.Len(t, got[want], 1, fields)
		require.Empty(t, warnings, fields)
	}
}

func TestTimes(t *testing.T) {
	for _, start := range []string{
		`1790000000.5`, `"1790000000.5"`, `1790000000500`, `1790000000500000000`, `null`, `0`,
		`"2026-09-21T14:13:20.5Z"`, `"2026-09-21 22:13:20,500+08:00"`, `"2026-09-21T14:13:20.500000"`, `"2026-09-21T09:13:20.5-0500"`,
	} {
		got, warnings := read(t, `{"latency_s": 2, "finished_at_epoch": 1790000002.5, "started_at_epoch": `+start+"}")
		require.Empty(t, warnings, start)
		require.InDelta(t, 1790000000.5, got[parsed.Succeeded][0].Start, 1e-6, start)
	}
	for _, start := range []string{`"yesterday"`, `1790000009`} {
		got, warnings := read(t, `{"latency_s": 2, "finished_at_epoch": 1790000002.5, "started_at_epoch": `+start+"}")
		require.Len(t, warnings, 1, start)
		require.False(t, got[parsed.Succeeded][0].Timed(), start)
	}
}

func TestLabelsAreDecodedAndMerged(t *testing.T) {
	file, err := results.Parse(strings.NewReader(`{"deployment": "\u00e9 ", "scenario": 5, "instance": 1.0, "latency_s": 1}
		{"deployment": "é", "scenario": "5", "instance": "1", "latency_s": 1}`), results.MaxLine)

	require.NoError(t, err)
	require.Len(t, file.Series, 1)
	require.Equal(t, parsed.Labels{Deployment: "é", Scenario: "5", Instance: "1"}, file.Series[0].Labels)
}

func TestLongLines(t *testing.T) {
	row := func(size, latency int) string {
		return fmt.Sprintf("{\"video\": %q, \"latency_s\": %d}\n", strings.Repeat("A", size), latency)
	}
	got, warnings := read(t, row(16<<20, 1)+row(results.MaxLine+1<<20, 2)+row(1, 3)+"oops")
	require.Equal(t, []float64{1, 3}, latencies(got[parsed.Succeeded]))
	require.Equal(t, []int{2, 4}, lines(warnings))
}

func TestARunOfOneFaultIsFolded(t *testing.T) {
	_, warnings := read(t, strings.Repeat("{\"latency_s\": -1}\n", 100_000))
	require.Len(t, warnings, warning.Listed+1)
	require.Equal(t, 100_000-warning.Listed, warnings[warning.Listed].Count)
}

func TestRowsBeforeAReadErrorAreKept(t *testing.T) {
	file, err := results.Parse(io.MultiReader(strings.NewReader("{\"latency_s\": 1}\n"), iotest.ErrReader(io.ErrUnexpectedEOF)), results.MaxLine)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Equal(t, 1, file.Series[0].Len())
}

func FuzzRead(f *testing.F) {
	f.Add("[{\"latency_s\": 1, \"started_at_epoch\": \"2026-09-21T14:13:20Z\"},\n{\n\"error\": []}]")
	f.Fuzz(func(t *testing.T, text string) {
		got, _ := read(t, text)
		for _, r := range got[parsed.Succeeded] {
			require.True(t, r.Latency >= 0 && !math.IsInf(r.Latency, 0))
			require.True(t, !r.Timed() || r.Start <= r.End)
		}
	})
}
