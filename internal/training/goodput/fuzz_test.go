package goodput

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

// FuzzRecords takes whatever the record parser accepts through a run's accounts.
func FuzzRecords(f *testing.F) {
	sender := testkit.Sender{Source: "a", Rank: 1}
	sender.Event("job_start", 0, `{"host":"n1"}`)
	sender.Train(0, 1, 0, 0.1)
	sender.Sample("gpu.power_w", "n1", 0, 1, 400)
	sender.Event("job_start", 2, "")
	sender.Steps(0, 1, 2)
	f.Add(sender.Take())
	f.Fuzz(func(t *testing.T, body []byte) {
		var parser span.Parser
		run := New()
		for _, line := range span.Lines(body) {
			if record, err := parser.Parse(line); err == nil {
				_, err = run.Add(&record)
				require.NoError(t, err)
			}
		}
		summary, err := run.Summary()
		require.NoError(t, err)
		detail, err := run.Detail()
		require.NoError(t, err)
		_, err = json.Marshal([]any{summary, detail})
		require.NoError(t, err)
		require.GreaterOrEqual(t, summary.WallTimeS, summary.StepTimeS)
		require.NotEmpty(t, summary.Verdict())
	})
}
