package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func FuzzOptions(f *testing.F) {
	files := testkit.Files{
		"P1/r.jsonl": served(1, 1) + served(8, 2), "P2/r.jsonl": served(1, 1.5) + served(8, 4), "m.csv": "id,duration\na,0\nb,4\nc,9\n",
		"c.json": `{"stallwatch_calibration": 1, "buckets": [{"max_duration_s": 4, "micro_batch_size": 9}, {"max_duration_s": 8, "micro_batch_size": 0}]}`,
	}
	analysis, err := bundle.Collect(f.Context(), archive.Source{Path: files.Folder(f)}, bundle.Options{})
	require.NoError(f, err)
	f.Add("p99<2.5s, tokens_per_s>=10", "0,4,8", "5")
	f.Add("mean<"+strings.Repeat("9", 400)+"ms", "[0, 0.001]", " 1% ")
	f.Add(strings.Repeat("mean<1s,", 100), "9,1e6", "")
	f.Fuzz(func(t *testing.T, slo, edges, maxFailed string) {
		r, err := report.New(&analysis.Facts, report.Options{SLO: slo, MaxFailed: maxFailed, Bucketing: report.Bucketing{Edges: edges}})
		if err != nil {
			require.Equal(t, fault.Invalid, fault.Of(err).Code, err)
			return
		}
		_, err = json.Marshal(r)
		require.NoError(t, err)
		require.LessOrEqual(t, len(slo), 500)
	})
}
