package goodput

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

const (
	waiting = `{"rank":0,"where":"main (train.py:9)","frames":["main (train.py:9)"],"waits_in":"all_reduce"}`
	reading = `{"rank":1,"where":"read_shard (data.py:88)","frames":["read_shard (data.py:88)"]}`
)

// twoHosts have taken ten steps, each under an agent of its own.
func twoHosts() (ranks, agents [2]*testkit.Sender) {
	for i := range ranks {
		ranks[i] = &testkit.Sender{Source: fmt.Sprint("rank", i), Rank: i}
		ranks[i].Event("job_start", 0, "")
		ranks[i].Steps(1, 10, 0)
		agents[i] = &testkit.Sender{Source: fmt.Sprint("agent", i), Rank: i}
		agents[i].Watch(0, 10)
	}
	return ranks, agents
}

func TestAStallTakesItsTimeFromWhateverWasOpen(t *testing.T) {
	smallWindows(t, 4)
	ranks, agents := twoHosts()
	agents[0].Overdue(10, 30, waiting)
	agents[1].Overdue(10, 30, reading)
	run := New()
	s := feed(t, run, ranks[0], ranks[1], agents[0], agents[1])
	require.Equal(t, []any{Stalled, []int{1}, 20.0, 30.0}, []any{s.Status, s.Stall.Ranks, s.Stall.Seconds, s.WallTimeS})
	require.Equal(t, "Rank 1 is in read_shard (data.py:88); rank 0 waits in all_reduce.", s.Stall.Text)
	s.SetQuiet(SilentAfter)
	require.Equal(t, Silent, s.Status)
	require.Nil(t, s.Stall)

	ranks[0].In(11, span.Span, Step, 10, 51)
	ranks[0].In(11, span.Phase, "backward", 10, 51)
	ranks[1].In(11, span.Span, Step, 50, 51)
	idle := ranks[1].Add(span.Metric, "idle_source_s", 51, 51)
	idle.Value, idle.Attrs = 40, []byte(`{"where":"read_shard (data.py:88)"}`)
	for i := range ranks {
		agents[i].Overdue(10, 50, "")
		ranks[i].Steps(12, 9, 51)
	}
	s = feed(t, run, ranks[0], ranks[1], agents[0], agents[1])
	require.Equal(t, Running, s.Status)
	for _, k := range s.Ranks {
		require.Equal(t, []float64{20, 40, 0, 60}, []float64{k.Breakdown[Step], k.Breakdown[Stalling], k.Breakdown[Idle], k.WallTimeS})
	}
	require.InDelta(t, 1, s.PhaseS["backward"], 0)
	require.Len(t, s.Findings, 1, "no straggler")
	require.Equal(t, 1, *found(s, StallFinding).Rank)
	require.Equal(t, s, summarise(t, agents[1], ranks[1], agents[0], ranks[0]), "in another order")
}

func TestAHostThatIsNotHeardIsBlamedUntilItsReportsClearIt(t *testing.T) {
	ranks, agents := twoHosts()
	agents[0].Overdue(10, 40, waiting)
	run := New()
	s := feed(t, run, ranks[0], ranks[1], agents[0], agents[1])
	require.Equal(t, "Rank 1 does not answer; rank 0 waits in all_reduce.", s.Stall.Text)

	agents[1].Watch(15, 70) // it was in its first checkpoint
	agents[0].Overdue(10, 70, "")
	ranks[1].Add(span.Span, Checkpoint, 10, 70)
	s = feed(t, run, ranks[1], agents[0], agents[1])
	require.Nil(t, found(s, StallFinding))
	require.Equal(t, []float64{60, 0}, []float64{s.Ranks[1].Breakdown[Checkpoint], s.Ranks[0].Breakdown[Stalling]})
}

func death(cause trouble.Cause, text string, at float64, followed bool) string {
	return fmt.Sprintf(`{"exit_code":1,"death":{"cause":%q,"text":%q,"at_ns":%d,"followed":%t}}`, cause, text, testkit.Epoch*1e9+int64(at*1e9), followed)
}

func TestTheFirstRankToFailIsNamedAndARestartEndsTheFailure(t *testing.T) {
	ranks, agents := twoHosts()
	ranks[0].Add(span.Span, Checkpoint, 10, 12)
	agents[0].Event("job_end", 16, death(trouble.ByException, "lost its peer", 13, true))
	agents[1].Event("job_end", 17, death(trouble.OutOfMemory, "raised an error", 14, false))
	agents[1].Sample(trouble.XidRecord, "n1", 3, 13, 79)
	run := New()
	s := feed(t, run, ranks[0], ranks[1], agents[0], agents[1])
	require.Equal(t, []any{1, trouble.OutOfMemory}, []any{s.Failure.Rank, s.Failure.Cause})
	require.Equal(t, "Rank 1 raised an error. GPU 3 of n1 had reported Xid 79.", s.Failure.Text)
	require.Equal(t, CheckpointAdvice{IntervalS: 8, SaveS: 2, BetweenFailuresS: 16, Failures: 1}, *s.CheckpointAdvice)

	agents[0].Add(span.Metric, trouble.StartRecord, 100, 100)
	s = feed(t, run, agents[0])
	require.Equal(t, []any{Running, true, (*Failure)(nil), 1}, []any{s.Status, s.Starting, s.Failure, s.LastFailure.Rank})

	ranks[0].Event("job_start", 101, "") // with one rank
	ranks[0].Steps(11, 5, 101)
	agents[0].Event("job_end", 106, `{"exit_code":0}`)
	require.Equal(t, Finished, feed(t, run, ranks[0], agents[0]).Status)
	detail, err := run.Detail()
	require.NoError(t, err)
	require.Equal(t, []int{10, 5}, []int{len(detail.AttemptSteps[0].Points), len(detail.AttemptSteps[1].Points)})
}

func TestARankThatWaitsForADeadOneIsNoStraggler(t *testing.T) {
	ranks, agents := twoHosts()
	ranks[0].In(11, span.Span, Step, 10, 20).Failed = true
	agents[0].Event("job_end", 20, `{"exit_code":1}`)
	agents[1].Event("job_end", 20, death(trouble.BySignal, "was killed by SIGKILL", 10, false))
	require.Empty(t, summarise(t, ranks[0], ranks[1], agents[0], agents[1]).Findings)
}

func TestNoRankIsNamedForAStatusThatAllShare(t *testing.T) {
	ranks, _ := twoHosts()
	for _, rank := range ranks {
		rank.Event("job_end", 10, `{"exit_code":143}`)
	}
	require.Equal(t, "The job was killed by SIGTERM.", summarise(t, ranks[0], ranks[1]).Failure.Text)
}

func TestATimeoutInAStallIsPutDownToTheStall(t *testing.T) {
	ranks, agents := twoHosts()
	agents[0].Overdue(10, 600, waiting)
	agents[1].Overdue(10, 601, reading)
	agents[0].Event("job_end", 601, death(trouble.ByException, "timed out", 600, true))
	agents[1].Event("job_end", 602, `{"exit_code":143}`)
	s := summarise(t, ranks[0], ranks[1], agents[0], agents[1])
	require.Equal(t, []any{Failed, 1, trouble.ByStall, (*Stall)(nil)}, []any{s.Status, s.Failure.Rank, s.Failure.Cause, s.Stall})
}

// stepsOf has 1,000 steps, whose lengths vary by 3% around a shape.
func stepsOf(shape func(step int) float64) *testkit.Sender {
	s, random := &testkit.Sender{Source: "a"}, rand.New(rand.NewPCG(1, 2))
	at := 0.0
	for step := 1; step <= 1000; step++ {
		length := shape(step) * (0.97 + 0.06*random.Float64())
		s.In(step, span.Span, Step, at, at+length)
		at += length
	}
	return s
}

func spikes(step int) float64 {
	if step%50 == 0 {
		return 10
	}
	return 1
}

func TestShapesOfStepTimes(t *testing.T) {
	textsOf := func(s *testkit.Sender) (texts string) {
		for _, f := range summarise(t, s).Findings {
			texts += f.Kind + ": " + f.Text
		}
		return texts
	}
	require.Regexp(t, `^slow_steps: Every 50 steps, one takes about (9\.9.|10\..) s instead of [^:]*$`, textsOf(stepsOf(spikes)))
	require.Regexp(t, `^slowdown: Steps are getting slower: from 1\.(09|1.) s around step 10. to 1\.(8[89]|9.) s[^:]*$`, textsOf(stepsOf(func(step int) float64 { return 1 + float64(step)/1000 })))
	require.Empty(t, textsOf(stepsOf(func(int) float64 { return 1 })))
	require.Empty(t, textsOf(stepsOf(func(step int) float64 { return float64(1 + step%3) })), "uneven steps")
	require.Empty(t, textsOf(stepsOf(func(step int) float64 { return float64(1 + step/400%2) })), "slower for a while")

	for _, name := range []string{Eval, Profiling} {
		s := stepsOf(spikes)
		for _, step := range s.Records {
			if step.Step%50 == 0 {
				inner := s.Add(span.Span, name, 0, 0)
				inner.Start, inner.End = step.Start+1e9, step.End
			}
		}
		require.Empty(t, textsOf(s), "the time went to a span")
	}

	s := stepsOf(spikes)
	for step := 50; step <= 1000; step += 50 {
		pause := s.In(step, span.Metric, "pause_s", 0, 0)
		pause.Value, pause.Attrs = 9, []byte(`{"cause":"garbage collection"}`)
	}
	require.Equal(t, "slow_steps: Every 50 steps, one is held up for about 9.00 s by garbage collection.", textsOf(s))
}

func holdMemory(s *testkit.Sender, bytes func(at float64) float64) {
	for at := 0.0; at <= 100; at++ {
		sample := s.Add(span.Metric, trouble.MemoryRecord, at, at)
		sample.Value, sample.Attrs = bytes(at), []byte(`{"room":6000000000}`)
	}
}

func TestACacheThatFillsIsNoLeak(t *testing.T) {
	s := stepsOf(func(int) float64 { return 1 })
	holdMemory(s, func(at float64) float64 { return 1e9 + 1e8*min(at, 40) })
	require.Empty(t, summarise(t, s).Findings)
}

func TestAttemptsThatAClockHasReversed(t *testing.T) {
	first, second := &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "b"}
	first.Event("job_start", 3600, "")
	first.Steps(1, 10, 3600)
	first.Event("job_end", 3610, `{"exit_code":1}`)
	second.Event("job_start", 20, "")
	second.Steps(9, 10, 20)
	require.Contains(t, found(summarise(t, first, second), "clock").Text, "Attempt 1 seems to go on from attempt 2")
}

func TestRecordsThatAnAgentHadAreMissedUntilTheyArrive(t *testing.T) {
	trainer, agent := &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "agent"}
	trainer.Steps(1, 4, 0)
	agent.Add(span.Metric, trouble.TallyRecord, 10, 10).Attrs = []byte(`{"sources":{"a":10}}`)
	run := New()
	s := feed(t, run, trainer, agent)
	require.EqualValues(t, 6, s.Dropped)
	require.Contains(t, found(s, "dropped_records").Text, "6 records")
	trainer.Steps(5, 6, 4)
	require.Empty(t, feed(t, run, trainer).Findings)
}
