package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestBuckets(t *testing.T) {
	root, out := testkit.Files{
		"train-00000-of-00002.csv": "id,duration\n" + strings.Repeat("a,0.1\n", 1000) + "b,3.9\nc,-1\n",
		"train-00001-of-00002.csv": "id,duration\nd,4\ne,3600\nf,\n",
		"train-clean-100.csv":      "id,duration\na,1\n",
		"train-clean-360.csv":      "id,duration\na,1\n",
		"measured.json":            `{"stallwatch_calibration": 1, "device": null, "max_batch": 4096, "buckets": [{"max_duration_s": 8, "micro_batch_size": 11}, {"max_duration_s": 4, "micro_batch_size": 23}]}`,
	}.Folder(t), t.TempDir()
	flags := []string{"analyze", root, "--buckets", "0,4,7.5,16", "--gpu-mem-gb", "0.02", "--budget-s", "100"}
	code, text, stderr := stallwatch(t, append(flags, "--format", "json", "--out", out)...)
	require.Zero(t, code, stderr)
	var report struct{ Manifests []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(text), &report))
	require.Len(t, report.Manifests, 3)
	m := report.Manifests[0]
	require.Subset(t, m, map[string]any{
		"path": "train-*-of-*.csv", "shards": 2.0, "total_rows": 1005.0, "outside": 3.0, "best_edges": []any{0.0, 0.11, 3.91, 4.01},
		"outside_by_reason": map[string]any{"too_short": 1.0, "too_long": 1.0, "empty": 1.0, "unreadable": 0.0},
	})
	buckets := m["buckets"].([]any)
	require.Subset(t, buckets[0], map[string]any{"suggestion_is_clamp": true, "budget_batch_size": 25.0, "measured_batch_size": 23.0})
	require.Subset(t, buckets[1], map[string]any{"suggestion_is_clamp": false, "measured_batch_size": 11.0})
	require.Subset(t, buckets[2], map[string]any{"padding_pct": nil, "measured_batch_size": nil})
	require.InDelta(t, 100*(1-103.9/4004), buckets[0].(map[string]any)["padding_pct"], 1e-6)

	table, err := os.ReadFile(filepath.Join(out, "bucket_batchsize_table.json"))
	require.NoError(t, err)
	require.JSONEq(t, `[
		{"bucket": "0-4s", "count": 1001, "percentage": 99.6, "total_hours": 0.03, "max_duration_s": 4, "suggested_micro_batch_size": 64},
		{"bucket": "4-7.5s", "count": 1, "percentage": 0.1, "total_hours": 0, "max_duration_s": 7.5, "suggested_micro_batch_size": 58},
		{"bucket": "7.5-16s", "count": 0, "percentage": 0, "total_hours": 0, "max_duration_s": 16, "suggested_micro_batch_size": 27}]`, string(table))

	_, text, _ = stallwatch(t, flags...)
	require.Contains(t, text, "      0-4s |        1,001 |  99.60% |        0.0 |      4s |     64\n")
}

func TestUnusableManifestsAndEdges(t *testing.T) {
	for _, c := range [][3]string{
		{"id,duration\n", "", "has no rows; its columns are id, duration"},
		{"id,secs\na,1\n", "", "its columns are id, secs. Choose one on its page, or with --duration-column"},
		{"id,duration\na,1\n", "0,8,4", "must rise"},
		{"id,duration\na,1\n", "0,1.0005", "steps of 0.001"},
	} {
		code, _, stderr := stallwatch(t, "analyze", testkit.Save(t, "m.csv", []byte(c[0])), "--buckets", c[1])
		require.Equal(t, 2, code)
		require.Contains(t, stderr, c[2])
	}
}
