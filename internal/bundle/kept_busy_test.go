package bundle_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/testkit"
)

func TestInstancesThatWereKeptBusyHaveTheirWholeThroughput(t *testing.T) {
	files := testkit.Files{
		"servers/instance0/server.log":        benchfile.Record + " the whole log\nstage=denoise time_s=9\n",
		"._unfinished/1/files/P9/other.jsonl": `{"latency_s": 5, "success": true}`,
	}
	// Each instance serves a request of ten tokens a second. Those with an m are measured.
	for instance, turns := range []string{".m.m.", "..mm."} {
		for second, turn := range turns {
			line, err := json.Marshal(benchfile.Row{
				Version: 1, Deployment: "P3", Scenario: "chat", Instance: instance, Repeat: 1, Warmup: turn != 'm', Success: true,
				Started: 1790000000 + float64(second) + 0.5*float64(instance), Latency: 1, Figures: benchfile.Figures{OutputTokens: 10},
			})
			require.NoError(t, err)
			files[fmt.Sprintf("P3/instance%d/results.jsonl", instance)] += string(line) + "\n"
		}
	}
	a := collect(t, files.Folder(t))
	require.Empty(t, a.Warnings)
	require.Empty(t, a.Stages)
	require.Len(t, a.Groups, 1)
	g := a.Groups[0]
	require.Equal(t, 4, g.Completed)
	require.InDelta(t, 2, g.Activity.Active, 1e-6)
	require.InDelta(t, 20, *g.TokensPerS, 1e-6)
	require.Greater(t, *g.Together, 0.85)
}
