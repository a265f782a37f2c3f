package benchtool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/benchtool"
)

func TestBenchRowsGiveTokenTimesLoadAndTheClientsCost(t *testing.T) {
	good := benchfile.Row{
		Version: 1, Deployment: "P3", Scenario: "chat", Instance: 2, Repeat: 1, Concurrency: 8, Model: "org/m", Success: true, Started: 1790000000, Latency: 2, Client: 0.01,
		Figures: benchfile.Figures{Inference: new(1.75), TTFT: 0.5, InputTokens: 30, OutputTokens: 4, Gaps: []float32{0.5, 1}},
	}
	warmup, failed, slowClient := good, good, good
	warmup.Warmup = true
	warmup.Client = 9
	failed.Success = false
	slowClient.Instance = 3
	slowClient.Client = 0.5
	slowClient.ChunksAsTokens = true
	var text strings.Builder
	for _, row := range []benchfile.Row{warmup, good, failed, slowClient} {
		require.NoError(t, json.NewEncoder(&text).Encode(row))
	}
	text.WriteString(`{"latency_s": 1}`)
	file, err := benchtool.Recognise([]byte(text.String())).Parse(strings.NewReader(text.String()))
	require.NoError(t, err)
	require.NotEmpty(t, file.Faults, "the last line is not of this format")
	require.Len(t, file.Runs, 2)

	run := file.Runs[0]
	require.Equal(t, parsed.Labels{Deployment: "P3", Scenario: "chat", Instance: "2", Repeat: "1"}, run.Rows.Labels)
	require.Equal(t, parsed.Counts{Completed: 1, Failed: 1}, run.Counts())
	require.Equal(t, []parsed.Request{{Start: 1790000000, End: 1790000002, Latency: 2, Inference: 1.75}}, run.Rows.Requests[parsed.Succeeded])
	require.Equal(t, []float64{0.5}, run.TTFT)
	require.Equal(t, []float64{0.5}, run.TPOT)
	require.InDelta(t, 1, run.Gaps.Quantile(1), 0.02)
	require.Equal(t, load(8, 0), run.Demand)
	require.Equal(t, "org/m", run.Work.Model)
	require.Empty(t, run.Notes)
	require.Regexp(t, `client's own time was 25.*did not count its tokens`, strings.Join(file.Runs[1].Notes, " "))
}
