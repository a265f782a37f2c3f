package main

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

var fitsInTar = regexp.MustCompile(`^[\w.-]+$`)

// FuzzAnalyze puts any file beside a sound baseline, and takes it through every reader, the report and its page.
func FuzzAnalyze(f *testing.F) {
	for name, content := range map[string]string{
		"results.jsonl":   testkit.Rows("P3", "s", 0, testkit.Row{"instance": 1}, 2, 0, 3),
		"server.log":      "INFO 09-21 14:13:21 stage=denoise time_s=1.5\n",
		"trace.json":      testkit.Profile(8, 4, 1, 1),
		"gpu.csv":         "timestamp, index, utilization.gpu [%], clocks.current.sm [MHz]\n2026/09/21 14:13:21.000, 0, 90 %, 1200 MHz\n",
		"train.csv":       "path;duration\na.wav;1,5\n",
		"s.json":          `{"model_id": "m", "request_rate": 1, "duration": 9, "completed": 2, "ttfts": [1, 2], "itls": [[0.5], []], "output_lens": [2, 1]}`,
		"stallwatch.json": `{"name": "n", "baseline": "P1", "tags": {"branch": "main"}}`,
		"fit.json":        `{"stallwatch_calibration": 1, "max_batch": 8, "buckets": [{"max_duration_s": 4, "micro_batch_size": 2}]}`,
	} {
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		if len(name) > 40 || !fitsInTar.MatchString(name) {
			name = "file"
		}
		files := testkit.Files{"P1/results.jsonl": testkit.Rows("P1", "s", 0, nil, 1, 1.1, 1.2), "P1/t.json": testkit.Profile(8, 1, 0, 1), "P3/" + name: content}
		bundle := testkit.Save(t, "bundle.tar", files.Tar(t))
		for _, format := range []string{"json", "text", "html"} {
			code, out, stderr := stallwatch(t, "analyze", bundle, "--format", format)
			require.Less(t, code, 2, stderr)
			require.True(t, format != "json" || json.Valid([]byte(out)))
		}
	})
}
