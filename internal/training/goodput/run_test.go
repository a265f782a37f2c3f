package goodput

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/stats"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func feed(t testing.TB, run *Run, senders ...*testkit.Sender) *Summary {
	for _, sender := range senders {
		for i := range sender.Records {
			if _, err := run.Add(&sender.Records[i]); err != nil {
				t.Fatal(err)
			}
		}
	}
	s, err := run.Summary()
	require.NoError(t, err)
	return s
}

func summarise(t *testing.T, senders ...*testkit.Sender) *Summary { return feed(t, New(), senders...) }

// crashAndResume has ten steps and a crash, then from 20 s on steps 6 to 15, each with 1,000 tokens.
func crashAndResume() *testkit.Sender {
	s := &testkit.Sender{Source: "a"}
	s.Event("job_start", 0, `{"timing":"sync","host":"n1"}`)
	s.Steps(1, 10, 0)
	s.Event("job_end", 10, `{"exit_code":1}`)
	s.Event("job_start", 20, "")
	s.Event("configured", 20, `{"timing":"events"}`)
	s.Steps(6, 10, 20)
	for i := range 10 {
		s.Metric(1+i, "tokens", float64(1+i), 1000)
		s.Metric(6+i, "tokens", float64(20+i), 1000)
	}
	return s
}

func TestACrashCostsItsRestartAndTheStepsDoneAgain(t *testing.T) {
	smallWindows(t, 4)
	s := summarise(t, crashAndResume())
	require.Equal(t, "Goodput is 50%: 15.0 s of 30.0 s was training. The largest loss is restarts, at 33%.", s.Verdict())
	require.Equal(t, []any{int64(15), int64(5), 1, 1000.0}, []any{s.StepCount, s.LostSteps, s.Restarts, *s.TokensPerS})
	require.Equal(t, []float64{15, 10, 5}, []float64{s.Breakdown[Step], s.Breakdown[Restart], s.Breakdown[LostProgress]})
	require.Equal(t, Running, s.Status)
	require.Equal(t, Setup{Timing: "events", Host: "n1"}, s.Setup)
	require.Equal(t, []any{1, int64(10), int64(6)}, []any{*s.Attempts[0].ExitCode, *s.Attempts[0].LastStep, *s.Attempts[1].FirstStep})
}

func TestStatusCoversEveryRanksLastAttempt(t *testing.T) {
	run, first, second := New(), &testkit.Sender{Source: "a"}, &testkit.Sender{Source: "b", Rank: 1}
	require.Equal(t, "Nothing has been timed.", feed(t, run).Verdict())
	first.Event("job_start", 0, "")
	second.Event("job_start", 0, "")
	first.Event("job_end", 5, `{"exit_code":0}`)
	require.Equal(t, Running, feed(t, run, first, second).Status)
	second.Event("job_end", 5, `{"exit_code":137}`)
	require.Equal(t, Failed, feed(t, run, second).Status)
	second.Event("job_start", 5, "")
	require.Equal(t, Running, feed(t, run, second).Status)
	second.Event("job_end", 9, `{"exit_code":0}`)
	require.Equal(t, Finished, feed(t, run, second).Status)
}

func TestSamplesMakeNoRank(t *testing.T) {
	agent, trainer := &testkit.Sender{Source: "agent"}, &testkit.Sender{Source: "t", Rank: 8}
	agent.Sample("gpu.power_w", "n2", 0, 0, 300)
	trainer.Steps(0, 3, 1)
	s := summarise(t, agent, trainer)
	require.Equal(t, []any{1, 8, 1.0}, []any{len(s.Ranks), s.Number, s.Goodput})
}

func TestMFUCountsOnlyTheWorkOfKeptSteps(t *testing.T) {
	smallWindows(t, 4)
	s := &testkit.Sender{Source: "a"}
	s.Metric(0, "params", 0, 1e8)
	s.In(1, span.Span, Step, 0, 2).Failed = true
	s.Metric(1, "tokens", 1, 999)
	s.In(1, span.Span, Step, 2, 4)
	for range 4 { // accumulation
		s.Metric(1, "tokens", 3, 125_000)
	}
	s.In(2, span.Span, Step, 4, 6)
	s.Metric(2, "tokens", 6.5, 500_000)
	s.Metric(2, "flops", 6.5, 1e14)
	s.Metric(3, "tokens", 7, 999) // its step has not ended
	got := summarise(t, s)
	require.InDelta(t, 250_000, *got.TokensPerS, 1e-6)
	require.InDelta(t, (6*1e8*5e5+1e14)/4/312e12, *got.MFU, 1e-12)
	require.Equal(t, "assumed_peak", got.Findings[0].Kind)

	s.Metric(0, "peak_tflops", 0, 50)
	got = summarise(t, s)
	require.InDelta(t, 2, *got.MFU, 1e-12, "it is not clamped")
	require.Empty(t, got.Findings)
}

func TestWhatIsNotMeasuredIsUnknown(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.Steps(0, 3, 0)
	s.Metric(0, "params", 0, 1e8)
	got := summarise(t, s)
	require.Equal(t, []*float64{nil, nil, nil}, []*float64{got.MFU, got.TokensPerS, got.UncoveredS})
}

func TestPhasesLeaveAPartOfTheStepUncovered(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.In(0, span.Span, Step, 0, 10)
	s.In(0, span.Phase, "forward", 0, 5)
	s.In(0, span.Phase, "decoder", 1, 3)
	s.In(0, span.Phase, "matching", 1, 2).Recorded = true
	s.Add(span.Span, Eval, 10, 14)
	s.Add(span.Phase, "forward", 10, 13)
	got := summarise(t, s)
	require.InDelta(t, 4, *got.UncoveredS, 1e-9)
	forward := got.Phases[0]
	require.Equal(t, "forward", forward.Name)
	require.InEpsilonSlice(t, []float64{2, 6, 3, 3, 3}, []float64{float64(forward.Count), forward.TotalS, forward.MeanS, forward.P95S, forward.InStepS}, 0.01)
}

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 7, 5000} {
		h, values := stats.Histogram{}, []float64{}
		for range count {
			ns := random.Int64N(1 << random.IntN(50))
			h.Add(ns, 1)
			values = append(values, float64(ns)/1e9)
		}
		want := stats.Summarise(values).P95
		require.InDelta(t, want, h.Quantile(0.95), want*0.008)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	smallWindows(t, 32)
	windows := &memoryWindows{windows: map[int64][]byte{}, budget: 20_000}
	run, s := NewOn(windows), &testkit.Sender{Source: "a"}
	s.Event("job_start", 0, "")
	s.Train(0, 5000, 0, 0.02)
	s.Event("job_start", 5010, "")
	s.Train(4990, 20, 5010, 0.02)
	got := feed(t, run, s)
	require.LessOrEqual(t, windows.size, windows.budget)
	require.Less(t, len(run.state.Ranks[0].Windows), 60)
	require.Equal(t, []any{int64(5010), int64(10), false}, []any{got.StepCount, got.LostSteps, got.Approximate})

	s.Event("job_start", 6000, "")
	s.Train(0, 1, 6000, 0.02)
	require.True(t, feed(t, run, s).Approximate)
}

func TestANumberInEveryNameIsBounded(t *testing.T) {
	run, s := New(), &testkit.Sender{Source: "a"}
	for i := range 3000 {
		s.Add(span.Phase, "layer"+strconv.Itoa(i), float64(i), float64(i+1))
		s.Metric(i, "loss"+strconv.Itoa(i), float64(i), 1)
	}
	got := feed(t, run, s)
	require.Equal(t, []any{"(other names)", int64(3000 - len(got.Phases) + 1)}, []any{got.Phases[0].Name, got.Phases[0].Count})
	detail, err := run.Detail()
	require.NoError(t, err)
	require.Equal(t, 3000, len(detail.Metrics)+int(detail.Unlisted))
}

func TestCurvesStaySmallAndKeepSpikes(t *testing.T) {
	run, s := New(), &testkit.Sender{Source: "a"}
	s.Train(0, 4000, 0, 0.02)
	s.In(4000, span.Span, Step, 4000, 4030)
	s.Train(4001, 1000, 4030, 0.02)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(s.Records), func(i, j int) { s.Records[i], s.Records[j] = s.Records[j], s.Records[i] })
	require.InEpsilon(t, 4096*5000, tokensOf(feed(t, run, s)), 1e-9)
	d, err := run.Detail()
	require.NoError(t, err)
	require.LessOrEqual(t, len(d.Steps.Points), maxBins)
	require.Equal(t, []any{int64(5001), 30.0}, []any{d.Steps.Whole.Count, d.Steps.Points[4000/d.Steps.Width].Max})
	require.Equal(t, "forward", d.Phases[1].Name)
	for _, point := range d.Phases[1].Points {
		require.InDelta(t, 0.2, point.Mean, 0.02)
	}
}

func TestATraceHasItsStepsInEveryAttemptOnce(t *testing.T) {
	smallWindows(t, 4)
	run, s := New(), crashAndResume()
	s.Add(span.Span, Checkpoint, 1, 9).Background = true
	s.In(6, span.Phase, "forward", 20, 20.5)
	feed(t, run, s)
	trace, err := run.Trace(5, 7, -1)
	require.NoError(t, err)
	var got []string
	for _, e := range slices.DeleteFunc(trace.Events, func(e TraceEvent) bool { return e.Type != "X" }) {
		got = append(got, e.Name+" "+strconv.Itoa(int(e.Start/1e6))+" "+strconv.FormatBool(e.Args.Lost))
	}
	require.Equal(t, []string{"checkpoint 0 false", "step 3 false", "step 4 true", "step 5 true", "step 19 false", "forward 19 false", "step 20 false"}, got)
	_, err = run.Trace(5, 7, 3)
	require.ErrorIs(t, err, ErrNoSteps)
}

func BenchmarkAdd(b *testing.B) {
	s := &testkit.Sender{Source: "a"}
	s.Train(0, 25_000, 0, 0.02)
	for b.Loop() {
		feed(b, New(), s)
	}
	b.ReportMetric(float64(b.N*len(s.Records))/b.Elapsed().Seconds(), "records/s")
}

// BenchmarkLiveSummary is a refresh of a run in which each of 64 ranks has made another step.
func BenchmarkLiveSummary(b *testing.B) {
	run, senders := New(), make([]*testkit.Sender, 64)
	for rank := range senders {
		senders[rank] = &testkit.Sender{Source: strconv.Itoa(rank), Rank: rank}
	}
	for step := 0; b.Loop(); step++ {
		for _, s := range senders {
			s.Records = s.Records[:0]
			s.Train(step, 1, float64(step), 0.02)
		}
		feed(b, run, senders...)
	}
}

func tokensOf(s *Summary) float64 { return s.tokensPerStep() * float64(s.StepCount) }
