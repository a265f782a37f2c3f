package goodput

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func addIdle(s *testkit.Sender, at, seconds float64, where string, forPeers bool) {
	r := s.Add(span.Metric, "idle_source_s", at, at)
	r.Value = seconds
	r.Attrs = fmt.Appendf(nil, `{"where":%q,"waits_for_peers":%t}`, where, forPeers)
}

func TestTheJobIsTheLastAttemptsWorstRank(t *testing.T) {
	var senders []*testkit.Sender
	for rank := range 3 {
		s := &testkit.Sender{Source: strconv.Itoa(rank), Rank: rank}
		s.Event("job_start", 0, "")
		senders = append(senders, s)
	}
	senders[2].In(1, span.Span, Step, 9, 10) // the worst, but the restart leaves it behind
	senders[2].Event("job_end", 40, "")      // from an agent that saw both attempts
	for rank, wait := range []float64{0, 0.5} {
		s := senders[rank]
		s.Event("job_start", 20+wait/2, "")
		for n := range 10 {
			s.In(n, span.Span, Step, float64(n)+wait, float64(n+1))
			s.In(10+n, span.Span, Step, float64(30+n)+wait, float64(31+n))
			addIdle(s, float64(n), wait, "get_batch (train.py:41)", false)
			addIdle(s, float64(n), 0.1, "log (train.py:9)", false)
		}
	}
	s := summarise(t, senders...)
	require.InDelta(t, 0.5, s.Goodput, 1e-9)
	require.Equal(t, Job{Rank: 1, Goodput: 0.25, Breakdown: s.Ranks[1].Breakdown}, s.Job)
	require.Equal(t, []IdleSource{{"get_batch (train.py:41)", 5}, {"log (train.py:9)", 1}}, s.IdleSources)
	require.Regexp(t, `^Goodput is 25%.* 1[23]% is in get_batch \(train.py:41\)\.$`, s.Verdict())
}

func TestIdleLinesAreBounded(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.Steps(1, 2, 0)
	for line := range maxIdleLines + 5 {
		addIdle(s, 1, 1, strconv.Itoa(line), false)
	}
	addIdle(s, 1, -1e300, "0", false)
	sources := summarise(t, s).IdleSources
	require.Len(t, sources, maxIdleSources)
	require.Equal(t, []IdleSource{{otherLines, 5}, {"0", 1}}, sources[:2])
}

func TestCardsWithOneIndexAreToldApartByUUID(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	for i, card := range []string{`"host":"a","uuid":"GPU-1"`, `"host":"a","uuid":"GPU-2"`, `"host":"b","uuid":"GPU-3"`} {
		r := s.Add(span.Metric, "gpu.power_w", 1, 1)
		r.Value = float64(i)
		r.Attrs = []byte(`{"gpu":0,` + card + `}`)
	}
	run := New()
	feed(t, run, s)
	detail, err := run.Detail()
	require.NoError(t, err)
	var got []string
	for _, sample := range detail.Samples {
		got = append(got, fmt.Sprintf("%s %d %q %g", sample.Host, sample.GPU, sample.UUID, sample.Whole.Mean))
	}
	require.Equal(t, []string{`a 0 "GPU-1" 0`, `a 0 "GPU-2" 1`, `b 0 "" 2`}, got)
}

func TestTheCurveOfStepsLeavesOutTheWaitsBetweenMicroBatches(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.In(1, span.Span, Step, 0, 3).Attrs = []byte(`{"paused_s":1}`)
	s.In(1, span.Span, Idle, 1, 2)
	run := New()
	require.InDelta(t, 2, feed(t, run, s).AvgStepS, 1e-9)
	detail, err := run.Detail()
	require.NoError(t, err)
	require.InDelta(t, 2, detail.Steps.Whole.Mean, 1e-9)
}

func TestAStallIsTakenFromItsLineOnlyOnceThatHasReportedIt(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.Event("job_start", 0, "")
	s.Steps(1, 10, 20)
	addIdle(s, 30, 20, "f (a.py:3)", false)
	s.Overdue(30, 55, `{"rank":0,"where":"f (a.py:1)"}`)
	run := New()
	idle := func() (sum float64) {
		for _, source := range feed(t, run, s).IdleSources {
			sum += source.Seconds
		}
		return sum
	}
	require.InDelta(t, 20, idle(), 0.1)
	s.Overdue(30, 55, "")
	s.Steps(11, 5, 55)
	addIdle(s, 60, 25, "f (a.py:1)", false)
	require.InDelta(t, 20, idle(), 0.1)
}
