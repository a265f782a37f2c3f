package goodput

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func found(s *Summary, kind string) *Finding {
	for _, f := range s.Findings {
		if f.Kind == kind {
			return &f
		}
	}
	return nil
}

func TestTheStragglerIsTheRankThatTheOthersWaitFor(t *testing.T) {
	// Each case adds the step that begins at a time. lag is 0.3 on the odd rank, and 0 on the others.
	type oneStep func(s *testkit.Sender, n int, at, lag float64)
	for name, c := range map[string]struct {
		ranks int
		step  oneStep
		want  string
	}{
		"slow data": {2, func(s *testkit.Sender, n int, at, lag float64) { s.Train(n, 1, at, 0.02+lag) }, "mostly in data loading"},
		"slow forward pass, equal steps": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at, at+1)
			s.In(n, span.Phase, "forward", at, at+0.2+lag)
			s.In(n, span.Phase, "backward", at+0.2+lag, at+1)
		}, "300 ms longer than they do for each step, mostly in forward"},
		"slow backward pass, with the all-reduce timed": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at, at+1)
			s.In(n, span.Phase, "backward", at, at+0.6+lag)
			s.In(n, span.Phase, "all_reduce", at+0.6+lag, at+1)
		}, "mostly in backward"},
		"slow steps, at its own pace": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at*(1+lag), (at+1)*(1+lag))
		}, "300 ms longer than they do for each step."},
		"slow steps, with the others idle": {4, func(s *testkit.Sender, n int, at, lag float64) { s.In(n, span.Span, Step, at, at+0.7+lag) }, "for each step."},
		"slow in untimed code":             {4, func(s *testkit.Sender, n int, at, lag float64) { s.In(n, span.Span, Step, at+lag, at+1) }, "not timed"},
		"even":                             {4, func(s *testkit.Sender, n int, at, _ float64) { s.Train(n, 1, at, 0.3) }, ""},
		"one rank is quicker to load":      {3, func(s *testkit.Sender, n int, at, lag float64) { s.Train(n, 1, at, 0.32-lag) }, ""},
		"slow data, with the other waiting in its forward pass": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.Add(span.Span, DataLoading, at, at+lag)
			s.In(n, span.Span, Step, at+lag, at+1)
			s.In(n, span.Phase, "forward", at+lag, at+0.5)
		}, "mostly in data loading"},
		"its own reader, with the other waiting in its forward pass": {2, func(s *testkit.Sender, n int, at, lag float64) {
			addIdle(s, at, lag, "read (data.py:8)", false)
			s.In(n, span.Span, Step, at+lag, at+1)
			s.In(n, span.Phase, "forward", at+lag, at+0.5)
		}, "between steps, in read (data.py:8)"},
		"its own reader, with the other at a barrier": {2, func(s *testkit.Sender, n int, at, lag float64) {
			addIdle(s, at, lag, "read (data.py:8)", false)
			addIdle(s, at, 0.3-lag, "main (train.py:9)", true)
			s.In(n, span.Span, Step, at+0.3, at+1)
		}, "between steps, in read (data.py:8)"},
		"slow sharded layers": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at, at+1)
			s.In(n, span.Phase, "forward", at, at+0.6)
			s.Metric(n, "peer_wait_s", at+1, 0.3-lag)
		}, "300 ms longer than they do for each step, mostly in forward"},
		"slow forward pass, with the other waiting between steps": {2, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at, at+0.7+lag)
			s.In(n, span.Phase, "forward", at, at+0.2+lag)
		}, "mostly in forward"},
		"one rank finishes early and waits": {4, func(s *testkit.Sender, n int, at, lag float64) { s.In(n, span.Span, Step, at, at+1-lag) }, ""},
		"one rank comes early and waits in its forward pass": {4, func(s *testkit.Sender, n int, at, lag float64) {
			s.In(n, span.Span, Step, at+0.3-lag, at+1)
			s.In(n, span.Phase, "forward", at+0.3-lag, at+0.5)
		}, ""},
		"one rank saves for all": {3, func(s *testkit.Sender, n int, at, lag float64) {
			s.Add(span.Span, Checkpoint, at, at+lag)
			s.In(n, span.Span, Step, at+lag, at+1)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var senders []*testkit.Sender
			for rank := range c.ranks {
				s := &testkit.Sender{Source: strconv.Itoa(rank), Rank: rank}
				for n := range 30 {
					c.step(s, n, float64(n), map[int]float64{1: 0.3}[rank])
				}
				senders = append(senders, s)
			}
			got := found(summarise(t, senders...), "straggler")
			if c.want == "" {
				require.Nil(t, got)
				return
			}
			require.NotNil(t, got)
			require.Equal(t, 1, *got.Rank)
			require.Contains(t, got.Text, c.want)
		})
	}
}

func TestFindingsCoverAllRanks(t *testing.T) {
	well, ill := &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "b", Rank: 1}
	well.Train(0, 10, 0, 0.02)
	require.Empty(t, summarise(t, well).Findings)
	ill.Train(0, 10, 0, 0.4)
	ill.Add(span.Span, Checkpoint, 10, 14)
	ill.Event("nonfinite_skip", 3, "")
	ill.Event("nonfinite_abort", 4, "")
	ill.Metric(0, "dropped_records", 5, 7)
	ill.Metric(3, "u", 3, 9) // within its bound: counters of different steps are not compared
	ill.Metric(4, "u", 4, 2)
	ill.Metric(3, "c_enc", 3, 5)
	ill.Metric(5, "p", 5, 2)
	ill.Metric(5, "c_txmod", 5, 3)
	s := summarise(t, well, ill)
	for kind, text := range map[string]string{
		"input_bound": "Rank 1 spent 28%", "checkpoint_bound": "Rank 1 spent 29%", "nonfinite": "skipped 1 step for a non-finite loss or gradient, and gave up",
		"cache_invariant": "1 time: first at step 5, where c_txmod was 3 and p only 2",
	} {
		require.Contains(t, found(s, kind).Text, text)
		require.Equal(t, 1, *found(s, kind).Rank)
	}
	require.Contains(t, found(s, "dropped_records").Text, "7 records")
}

// A new finding needs one case here.
func TestEveryKindOfFindingHasAnExample(t *testing.T) {
	// Each case adds records to the second of two ranks that have trained well for 10 s.
	examples := map[string]struct {
		add  func(*testkit.Sender)
		want string
	}{
		"nonfinite":        {func(s *testkit.Sender) { s.Event("nonfinite_skip", 3, "") }, "Rank 1 skipped 1 step"},
		"straggler":        {func(s *testkit.Sender) { s.Add(span.Span, DataLoading, 10, 15) }, "wait for rank 1"},
		"input_bound":      {func(s *testkit.Sender) { s.Add(span.Span, DataLoading, 10, 15) }, "waiting for data"},
		"checkpoint_bound": {func(s *testkit.Sender) { s.Add(span.Span, Checkpoint, 10, 15) }, "saving checkpoints"},
		"assumed_peak":     {func(s *testkit.Sender) { s.Metric(3, "flops", 3.5, 1e12) }, "a peak of 312 TFLOPS"},
		"dropped_records":  {func(s *testkit.Sender) { s.Metric(0, "dropped_records", 5, 7) }, "7 records"},
		StallFinding:       {func(s *testkit.Sender) { s.Overdue(10, 40, reading) }, "no progress for 30.0 s"},
		"clock":            {func(s *testkit.Sender) { s.Event("note", -50*365*86_400, "") }, "years apart"},
		"deleted_while_live": {func(s *testkit.Sender) {
			s.Add(span.Metric, DeletedRecord, 10, 10)
			s.Steps(10, 1, 10)
		}, "deleted while its job went on"},
		"overlapping_attempts": {func(s *testkit.Sender) {
			s.Event("job_start", 0, "")
			s.Source = "c"
			s.Event("job_start", 5, "")
			s.Steps(1, 10, 5)
		}, "as rank 1 at the same time, for 5.00 s"},
		"memory_growth": {func(s *testkit.Sender) { holdMemory(s, func(at float64) float64 { return 1e9 + 1e7*at }) }, "6.00 GB left at the last sample would last about 9.9"},
		"slowdown": {func(s *testkit.Sender) {
			s.Records = append(s.Records, stepsOf(func(step int) float64 { return float64(step) }).Records...)
		}, "getting slower"},
		"slow_steps": {func(s *testkit.Sender) { s.Records = append(s.Records, stepsOf(spikes).Records...) }, "Every 50 steps"},
		UnclearLoop: {func(s *testkit.Sender) {
			r := s.Add(span.Metric, "unclear_loop", 3, 3)
			r.Value = 1
			r.Attrs = []byte(`{"doubt":"no forward pass is seen"}`)
		}, "wrong: no forward pass is seen."},
		"doubtful_mfu": {func(s *testkit.Sender) {
			r := s.Add(span.Metric, "params", 3, 3)
			r.Value = 1e9
			r.Attrs = []byte(`{"doubt":"most are frozen"}`)
		}, "MFU may be wrong: most are frozen."},
		"no_resume": {func(s *testkit.Sender) {
			s.Event("job_start", 0, "")
			s.In(5, span.Metric, "saved", 5, 5).Attrs = []byte(`{"save":"a"}`)
			s.Event("job_start", 20, "")
			s.In(1, span.Span, Step, 20, 21).Counted = true
			s.Add(span.Metric, "loaded_saves", 21, 21).Attrs = []byte(`{"saves":[]}`)
		}, "began again from nothing after 1 restart"},
		"cache_invariant": {func(s *testkit.Sender) {
			s.Metric(3, "u", 3, 2)
			s.Metric(3, "c_enc", 3, 5)
		}, "c_enc was 5 and u only 2"},
		"unknown_loss": {func(s *testkit.Sender) {
			s.Event("job_start", 0, "")
			s.Event("job_start", 20, "")
			s.In(0, span.Span, Step, 20, 21).Counted = true
		}, "it lost is unknown"},
	}
	for _, check := range checks {
		t.Run(check.kind, func(t *testing.T) {
			require.Contains(t, examples, check.kind)
			first, second := &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "b", Rank: 1}
			first.Train(0, 10, 0, 0.02)
			second.Train(0, 10, 0, 0.02)
			require.Nil(t, found(summarise(t, first, second), check.kind))

			examples[check.kind].add(second)
			got := found(summarise(t, first, second), check.kind)
			require.NotNil(t, got)
			require.Contains(t, got.Text, examples[check.kind].want)
		})
	}
}

func TestLossIsUnknownOnlyIfNoRankSaved(t *testing.T) {
	senders := []*testkit.Sender{{Source: "a"}, {Source: "b", Rank: 1}}
	for _, s := range senders {
		for _, at := range []float64{0, 10} {
			s.Event("job_start", at, "")
			s.In(0, span.Span, Step, at, at+1).Counted = true
		}
	}
	require.NotNil(t, found(summarise(t, senders...), "unknown_loss"))
	senders[1].Add(span.Span, Checkpoint, 1, 2)
	require.Nil(t, found(summarise(t, senders...), "unknown_loss"))
}

func TestTheVerdictSaysWhenIdleTimeIsStartUp(t *testing.T) {
	for name, c := range map[string]struct {
		compiling, pause float64
		want             string
	}{
		"imports":                      {0, 0, "idle time, at 75%, mostly in start-up."},
		"a pause between steps":        {0, 40, "idle time, at 88%."},
		"a start-up that is accounted": {20, 20, "idle time, at 50%."},
	} {
		s := &testkit.Sender{Source: "a"}
		s.Event("job_start", 0, "")
		s.Add(span.Span, Compilation, 0, c.compiling)
		s.Steps(1, 5, 30)
		s.Steps(6, 5, 35+c.pause)
		summary := summarise(t, s)
		require.InDelta(t, 30, summary.StartupS, 1e-9, name)
		require.Contains(t, summary.Verdict(), c.want, name)
	}
}

func TestStartUpIsToldFromLaterWaitsForData(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.Event("job_start", 0, "")
	s.Train(1, 40, 30, 0.5)
	require.Contains(t, summarise(t, s).Verdict(), "idle time, at 43%, mostly in start-up.")
}
