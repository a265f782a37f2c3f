package bundle_test

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func evalscopeDatabase(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "rows.db")
	db, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	// A long answer is larger than any value that the reader allows itself.
	_, err = db.ExecContext(t.Context(), `CREATE TABLE result(request TEXT, start_time REAL, inter_token_latencies TEXT, success INTEGER,
			response_messages TEXT, latency REAL, first_chunk_latency REAL, prompt_tokens INTEGER, completion_tokens INTEGER);
		INSERT INTO result VALUES ('s3cret', 900, '[0.25, 0.25]', 1, hex(zeroblob(2000000)), 1, 0.5, 7, 3),
			('s3cret', 901, '[1, 1]', 1, '', 3, 1, 7, 3), ('s3cret', 902, '[]', 0, '', NULL, NULL, NULL, NULL)`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestEvalScopesFilesAreOneRun(t *testing.T) {
	files := testkit.Files{
		"P1/benchmark_summary.json": `{"Test Duration (s)": 4, "Concurrency": 2, "Request Rate (req/s)": -1, "Total Requests": 3,
			"Success Requests": 2, "Failed Requests": 1, "Avg Latency (s)": 2, "Avg TTFT (ms)": 750, "Avg TPOT (ms)": 625}`,
		"P1/benchmark_percentile.json": `[{"Percentiles": "50%", "Latency (s)": 1, "Input tokens": 7},
			{"Percentiles": "99%", "Latency (s)": 3, "TTFT (ms)": 1000, "ITL (ms)": 990, "Input tokens": 7}]`,
		"P1/benchmark_args.json": `{"model": "m", "api": "openai", "api_key": "s3cret", "parallel": 2, "rate": -1, "outputs_dir": "o"}`,
		"P2/benchmark_summary.json": `{"Time taken for tests (s)": 9, "Number of concurrency": 2, "Total requests": 4, "Succeed requests": 4,
			"Failed requests": 0, "Average latency (s)": 4, "Average time to first token (s)": 0.5}`,
	}
	withRows := maps.Clone(files)
	withRows["P1/benchmark_data.db"] = evalscopeDatabase(t)
	for _, set := range []testkit.Files{files, withRows} {
		a := collect(t, testkit.Save(t, "b.tar", set.Tar(t)))
		require.Empty(t, a.Warnings)
		require.Equal(t, []string{"concurrency 2|m|3", "concurrency 2||4"}, runsOf(a))
		require.NotContains(t, fmt.Sprint(a.Facts), "s3cret")
		g, older := a.Groups[0], a.Groups[1]
		require.Equal(t, []string{"benchmark", "benchmark"}, []string{g.Scenario, older.Scenario})
		require.Equal(t, len(set) == len(files), g.SummaryOnly)
		require.InDeltaSlice(t, []float64{1, 0.75, 0.625, 0.99, 4, 0.5},
			[]float64{float64(g.Failed), *g.TTFT.Mean, *g.TPOT.Mean, *g.ITLP99, *older.Reported.Mean, *older.TTFT.Mean}, 1e-9)
	}
	require.InDelta(t, 3, *collect(t, files.Folder(t)).Groups[0].Reported.P99, 0)

	withRows["P1/benchmark_data.db"] = withRows["P1/benchmark_data.db"][:5000]
	cut := collect(t, withRows.Folder(t))
	require.True(t, cut.Groups[0].SummaryOnly)
	require.Equal(t, "P1/benchmark_data.db", cut.Warnings[0].Path)

	delete(files, "P1/benchmark_summary.json")
	require.Contains(t, collect(t, files.Folder(t)).Warnings[0].Message, "summary is missing")
}

func TestK6sFilesAreOneRun(t *testing.T) {
	points := `{"type":"Metric","data":{"name":"http_reqs","type":"counter","contains":"default"},"metric":"http_reqs"}` + "\n"
	table := "metric_name,timestamp,metric_value,expected_response,name,proto,status\n"
	for _, p := range []struct {
		metric   string
		value    float64
		expected bool
	}{{"vus", 2, true}, {"vus_max", 2, true}, {"http_req_waiting", 90, true}, {"http_req_duration", 100, true}, {"http_req_duration", 300, true}, {"http_req_duration", 5, false}} {
		points += fmt.Sprintf(`{"type":"Point","data":{"time":"2026-01-05T11:00:01.5+01:00","value":%v,"tags":{"expected_response":"%v"}},"metric":%q}`+"\n", p.value, p.expected, p.metric)
		table += fmt.Sprintf("%s,1767607201,%f,%v,\"a,b\",,\n", p.metric, p.value, p.expected)
	}
	summary := func(form string) string {
		in := func(figures string) string { return fmt.Sprintf(form, figures) }
		return `{"metrics": {"http_reqs": ` + in(`"count": 3, "rate": 1.5`) + `, "http_req_failed": ` + in(`"passes": 1, "fails": 2`) +
			`, "http_req_duration": ` + in(`"avg": 135`) + `, "http_req_duration{expected_response:true}": ` + in(`"avg": 200`) +
			`, "vus": ` + in(`"min": 2, "max": 2`) + `, "vus_max": ` + in(`"max": 2`) + `}}`
	}
	exported := summary("{%s}")
	for name, files := range map[string]testkit.Files{
		"points":            {"a.json": points},
		"table":             {"a.csv": table},
		"spreadsheet":       {"a.csv": strings.NewReplacer(",", ";", ".", ",", "true", "TRUE", "\n", "\r").Replace(table)},
		"exported":          {"s.json": exported},
		"handled":           {"s.json": summary(`{"type": "trend", "values": {%s}}`)},
		"table and summary": {"a.csv": table, "s.json": exported},
		"all":               {"a.json": points, "a.csv": table, "s.json": exported},
	} {
		a := collect(t, files.Folder(t))
		require.Empty(t, a.Warnings, name)
		require.Equal(t, []string{"concurrency 2||3"}, runsOf(a), name)
		g := a.Groups[0]
		mean := g.Reported.Mean
		if !g.SummaryOnly {
			mean = g.Latency.Partial().Mean
		}
		require.Equal(t, 1, g.Failed, name)
		require.InDelta(t, 0.2, *mean, 1e-9, name)
	}
	cut := collect(t, testkit.Files{"a.csv": table + "http_req_duration,1767607201,12"}.Folder(t))
	require.Equal(t, 2, cut.Groups[0].Completed)
	require.Contains(t, cut.Warnings[0].Message, "cut short")
}

func TestAIPerfsPhasesCountOnce(t *testing.T) {
	export := func(requests, latency int) string {
		return fmt.Sprintf(`{"aiperf_version": "1", "request_count": {"unit": "requests", "avg": %d}, "request_latency": {"unit": "ms", "avg": %d},
			"input_config": {"phases": [{"name": "prime", "kind": "warmup", "concurrency": 1}, {"name": "low", "concurrency": 2}, {"name": "high", "concurrency": 8}]}}`,
			requests, latency)
	}
	files := testkit.Files{
		"P1/profile_export_aiperf.json":              export(30, 500),
		"P1/phases/prime/profile_export_aiperf.json": export(2, 900),
		"P1/phases/low/profile_export_aiperf.json":   export(10, 300),
		"P1/phases/high/profile_export_aiperf.json":  export(20, 600),
	}
	a := collect(t, files.Folder(t))
	require.Empty(t, a.Warnings)
	require.Equal(t, []string{"concurrency 8||20", "concurrency 2||10"}, runsOf(a))

	ownFolder := collect(t, testkit.Files{"phases/second/profile_export_aiperf.json": export(30, 500)}.Folder(t))
	require.Equal(t, []string{"||30"}, runsOf(ownFolder))
}

func TestKaldisFolderAndLhotsesMixedCuts(t *testing.T) {
	track := func(offset float64, cut string) string {
		return fmt.Sprintf(`{"cut": {%s}, "offset": %v}`, cut, offset)
	}
	mixed := `"tracks": [` + track(0, `"duration": 3, "recording": {"duration": 99}`) + `, ` + track(2, `"duration": 3.5`) + `]`
	a := collect(t, testkit.Files{
		"data/utt2dur":          "a 1.5\r\n\r\nb\t2.5\r\nc 3 4\r\n",
		"data/utt2num_frames":   "a 150\nb 250\n",
		"data/.backup/utt2dur":  "a 1.5\n",
		"data/split2/1/utt2dur": "a 1.5\n",
		"data/split2/2/utt2dur": "b 2.5\n",
		"get_utt2dur.sh":        "#!/bin/sh\nset -e\nshift 1\necho done\n",
		"cuts.jsonl":            "{" + mixed + "}\n",
	}.Folder(t))
	var sets []string
	for _, m := range a.Manifests {
		sets = append(sets, m.Path)
	}
	require.Equal(t, []string{"cuts.jsonl", "data/split2/*/utt2dur", "data/utt2dur"}, sets)
	require.Len(t, a.Warnings, 1)
	require.Equal(t, "data/utt2dur:4", a.Warnings[0].Place())
}
