package rundoc_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/trouble"
)

func restarted() *goodput.Summary {
	s := &goodput.Summary{Approximate: true, Findings: []goodput.Finding{{Kind: "input_bound", Text: "It waits for *data*."}}}
	s.Status = goodput.Finished
	s.Timing = "events"
	s.Goodput, s.WallTimeS, s.StepTimeS, s.AvgStepS = 0.5, 30, 15, 1
	s.StepCount, s.LostSteps, s.Restarts = 15, 5, 1
	s.TokensPerS, s.MFU, s.PeakAssumed = new(1000.0), new(0.0001), true
	s.Breakdown = goodput.Breakdown{goodput.WallTime: 30, goodput.Step: 15, goodput.Restart: 10, goodput.LostProgress: 5}
	s.Phases = []goodput.Phase{{Name: "forward", Count: 20, TotalS: 12, InStepS: 12, MeanS: 0.6, P95S: 0.7}}
	s.UncoveredS = new(8.0)
	s.Ranks = []goodput.Rank{s.Rank}
	s.Job = goodput.Job{Goodput: s.Goodput, Breakdown: s.Breakdown}
	return s
}

func TestARunInATerminal(t *testing.T) {
	require.Equal(t, `Goodput is 50%: 15.0 s of 30.0 s was training. The largest loss is restarts, at 33%.
15 steps of 1.00 s, 5 lost, 1 restart, 1,000 tokens/s, MFU under 0.1% (assumed peak), events timing.

  Category        Time    Share
  training steps  15.0 s  50%
  restarts        10.0 s  33%
  lost progress   5.00 s  17%

  Phase       Count  Total   Mean    p95     Of step time
  forward     20     12.0 s  600 ms  700 ms  60%
  (no phase)  –      8.00 s  400 ms  –       40%

- It waits for *data*.

A restart or a late record reached back past the detail kept in memory, so these figures are approximate.
`, rundoc.Document(restarted(), nil).Text())
}

func TestARunInACommentAndOnAPage(t *testing.T) {
	document := rundoc.Document(restarted(), nil)
	require.Contains(t, document.Markdown(), "| forward | 20 | 12.0 s | 600 ms | 700 ms | 60% |\n")
	require.Contains(t, document.Markdown(), `- ⚠ It waits for \*data\*.`)
	require.Equal(t, present.Warn, document.Answer.Tone)
	require.Contains(t, document.Answer.Figures, present.Figure{Name: "MFU", Value: "under 0.1%", Remark: "assumed peak"})
}

func TestIdleLinesGuessesAndUnclearLoopsAreShown(t *testing.T) {
	s := restarted()
	s.Ranks[0].LossIsGuess = true
	s.IdleSources = []goodput.IdleSource{{Where: "<module> (a|b.py:41)", Seconds: 6}, {Where: "brief (a.py:2)", Seconds: 0.01}}
	s.Findings = []goodput.Finding{{Kind: goodput.UnclearLoop, Text: "It is unclear."}}
	document := rundoc.Document(s, nil)
	for _, want := range []string{"20% is in <module> (a|b.py:41).", "is a guess", "import stallwatch\n", "with stallwatch.step():\n"} {
		require.Contains(t, document.Text(), want)
	}
	require.NotContains(t, document.Text(), "brief")
	require.NotContains(t, document.Markdown(), "<module>")
	require.Contains(t, document.Markdown(), "`with stallwatch.step():`")
}

func TestABlamedRankWithoutAStackIsListedFirstWithTheReason(t *testing.T) {
	s := restarted()
	waiting := trouble.Stack{Where: "main (a.py:9)", Frames: []string{"main (a.py:9)"}, WaitsIn: "all_reduce"}
	s.Stall = &goodput.Stall{Verdict: trouble.Blame([]trouble.Rank{{Number: 0, Stack: waiting}, {Number: 1, State: trouble.Unheard}})}
	sections := rundoc.Document(s, nil).Sections
	rows := sections[slices.IndexFunc(sections, func(s present.Section) bool { return s.ID == "stacks" })].Tables[0].Rows
	require.Len(t, rows, 2)
	require.Equal(t, []string{"rank 1", "rank 0"}, []string{rows[0][0].Text, rows[1][0].Text})
	require.Contains(t, rows[0][1].Text, "No stack arrived.")
}
