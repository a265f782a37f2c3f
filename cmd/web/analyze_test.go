package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/demo"
	"stallwatch/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func stallwatch(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, err strings.Builder
	code = run(t.Context(), args, streams{&out, &err})
	return code, out.String(), err.String()
}

func TestTheSampleReport(t *testing.T) {
	bundle, err := demo.Bundle()
	require.NoError(t, err)
	for format, golden := range map[string]string{"text": "testdata/sample.txt", "markdown": "testdata/sample.md"} {
		code, out, stderr := stallwatch(t, "analyze", testkit.Save(t, "sample", bundle), "--format", format)
		require.Zero(t, code, stderr)
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(out), 0o666))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		require.Equal(t, string(want), out)
	}
}

var secondary = testkit.Rows("P1", "s", 0, nil, 10, 10) + testkit.Rows("P3", "s", 0, nil, 11, 12)

func TestExitCodes(t *testing.T) {
	clean := testkit.Files{"results.jsonl": secondary}.Folder(t)
	failing := testkit.Files{"results.jsonl": secondary + testkit.Rows("P3", "s", 0, testkit.Row{"error": "died"}, 1)}.Folder(t)
	for _, c := range []struct {
		want int
		args []string
	}{
		{0, []string{clean}}, {0, []string{clean, "--fail-on", "primary"}}, {1, []string{failing}}, {3, []string{failing, "--fail-on", "secondary"}},
		{2, []string{clean + "/missing"}}, {2, []string{t.TempDir()}}, {2, []string{clean, "--baseline", "P9"}}, {2, []string{clean, "--format", "xml"}}, {2, nil},
	} {
		code, out, stderr := stallwatch(t, append([]string{"analyze"}, c.args...)...)
		require.Equal(t, c.want, code, c.args)
		require.Equal(t, c.want == 2, out == "" && stderr != "", c.args)
	}
	t.Setenv("STALLWATCH_FAIL_ON", "secondary")
	code, _, _ := stallwatch(t, "analyze", clean)
	require.Equal(t, 3, code)
}

func TestOutFilesAreWrittenAndNotReadAgain(t *testing.T) {
	root := testkit.Files{"results.jsonl": secondary + testkit.Rows("P4", "s", 0, testkit.Row{"success": false}, 1), "p1.log": "stage=mux time_ms=500\n"}.Folder(t)
	_, first, _ := stallwatch(t, "analyze", root, "--format", "json", "--out", root)
	file := func(name string) string {
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		return string(content)
	}
	require.Equal(t, []string{
		"deployment,scenario,completed,latency_mean_s,latency_p50_s,latency_p95_s,inference_mean_s,serving_gap_mean_s,machine_wall_s,machine_qps",
		"P1,s,2,10,10,10,9,1,20,0.1",
	}, strings.Fields(file("summary.csv"))[:2])
	require.NotContains(t, file("summary.json")+file("bottleneck_comparisons.json"), "P4")
	require.JSONEq(t, `{"server_log": "p1.log", "stage": "mux", "value": 500, "seconds": 0.5, "raw": "stage=mux time_ms=500"}`, file("stage_log_extract.jsonl"))
	require.Contains(t, file("profile_inventory.json"), `"stage_records": 1`)

	require.NoError(t, os.WriteFile(filepath.Join(root, "saved.json"), []byte(first), 0o666))
	_, second, _ := stallwatch(t, "analyze", root, "--format", "json")
	require.JSONEq(t, first, second)
}

func TestAGateOnAMetric(t *testing.T) {
	root := testkit.Files{"P1/chat.json": testkit.VLLM(1, 10, true), "P3/chat.json": testkit.VLLM(1.5, 10, true)}.Folder(t)
	for metric, want := range map[string]int{"mean": 0, "ttft": 3, "tpot": 0, "p42": 2} {
		code, _, _ := stallwatch(t, "analyze", root, "--fail-on", "primary", "--metric", metric)
		require.Equal(t, want, code, metric)
	}
}

func TestAnExportIsNamedByItsBundleAndNotReadAgain(t *testing.T) {
	root := testkit.Files{"results.jsonl": secondary, "stallwatch.json": `{"name": "</title> night"}`, "P3/chat.json": testkit.VLLM(1, 1, true)}.Folder(t)
	_, before, _ := stallwatch(t, "analyze", root, "--format", "json")
	code, page, _ := stallwatch(t, "analyze", root, "--format", "html")
	require.Zero(t, code)
	require.Contains(t, page, "<h1>&lt;/title&gt; night</h1>")
	require.NotContains(t, page, testkit.Secret)
	require.NoError(t, os.WriteFile(filepath.Join(root, "report.html"), []byte(page), 0o666))
	_, after, _ := stallwatch(t, "analyze", root, "--format", "json")
	require.Equal(t, before, after)
}

func TestNamesCannotSteerATerminalOrReverseAPage(t *testing.T) {
	const name = "a\x1b[2J\u202eb"
	rows := testkit.Rows("P1", name, 0, nil, 1, 1) + testkit.Rows(name, name, 0, nil, 2, 2)
	bundle, out := testkit.Save(t, "r.jsonl", []byte(rows)), t.TempDir()
	_, _, refusal := stallwatch(t, "analyze", bundle, "--baseline", "absent")
	require.Contains(t, refusal, "[2J")
	text := succeed(t, "analyze", bundle, "--out", out)
	table, err := os.ReadFile(filepath.Join(out, "summary.csv"))
	require.NoError(t, err)
	verdict := regexp.MustCompile(`<p class="answer">.*?</p>`).FindString(succeed(t, "analyze", bundle, "--format", "html"))
	require.Contains(t, verdict, "[2J")
	require.NotRegexp(t, "\x1b|\u202e", refusal+text+string(table)+verdict)
}
