package goodput

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

// steady is 40 steps, each a wait for data, a forward phase and half a second more.
func steady(t *testing.T, wait, forward, tokens float64) *Summary {
	s, at := &testkit.Sender{Source: "a"}, 0.0
	for n := range 40 {
		s.Add(span.Span, DataLoading, at, at+wait)
		s.In(n, span.Span, Step, at+wait, at+wait+forward+0.5)
		s.In(n, span.Phase, "forward", at+wait, at+wait+forward)
		s.Metric(n, "tokens", at+wait, tokens)
		at += wait + forward + 0.5
	}
	s.Event("job_end", at, "")
	return summarise(t, s)
}

func TestComparisonsNameTheReason(t *testing.T) {
	base := steady(t, 0.2, 0.3, 1000)
	for head, want := range map[*Summary]string{
		steady(t, 0.05, 0.3, 1000): "Faster: 15% less time per token, mostly in data loading.",
		steady(t, 0.2, 0.6, 1000):  "Slower: 30% more time per token, mostly in the forward phase. Within steps alone it is 38% more.",
		steady(t, 0.4, 0.1, 1000):  "About as fast: 1,000 s per million tokens, against 1,000 s. Within steps alone it is 25% less, but other time makes up for it.",
		steady(t, 0.2, 0.6, 2000):  "Faster: 35% less time per token, mostly in the step outside its phases. Within steps alone it is 31% less.",
	} {
		c := Compare(base, head)
		require.Equal(t, want, c.Text)
		require.Empty(t, c.Caveats)
		var sum float64
		for _, cause := range c.Causes {
			sum += cause.AddedS
		}
		require.InDelta(t, *c.HeadS-*c.BaseS, sum, 1e-9)
	}
}

func TestComparisonsAdmitDoubt(t *testing.T) {
	c := Compare(steady(t, 0.2, 0.3, 1000), summarise(t, crashAndResume()))
	require.Equal(t, "Slower: 100% more time per token, mostly in restarts. Within steps alone it is 25% more.", c.Text)
	require.Len(t, c.Caveats, 4, "few steps, unequal lengths, a restart, not ended")
	require.Nil(t, Compare(summarise(t), steady(t, 0.2, 0.3, 1000)).Ratio)
}

// job has so many ranks. Each starts up, then takes 40 steps of some samples. The last rank waits for data while the others wait for it.
func job(t *testing.T, ranks int, startup, step, wait, samples float64) *Summary {
	var senders []*testkit.Sender
	for rank := range ranks {
		s := &testkit.Sender{Source: fmt.Sprint(rank), Rank: rank}
		s.Event("job_start", 0, "")
		s.Add(span.Span, Compilation, startup/2, startup)
		at := startup
		for n := range 40 {
			begin, end := at, at+wait+step
			if rank == ranks-1 && n > 0 {
				begin += wait
				s.Add(span.Span, DataLoading, at, begin)
			}
			s.In(n, span.Span, Step, begin, end)
			s.In(n, span.Phase, "backward", begin, end)
			s.Metric(n, "samples", begin, samples)
			at = end
		}
		s.Event("job_end", at+startup, "") // a slow exit is no part of the steady state either
		senders = append(senders, s)
	}
	return summarise(t, senders...)
}

func TestTheSteadyStateIsComparedForEachSample(t *testing.T) {
	base := job(t, 1, 2, 1, 0, 64)
	for _, c := range []struct {
		head           *Summary
		ratio, startup float64
		text           string
	}{
		{job(t, 1, 2, 0.7, 0, 32), 1.4, 0, "Slower: 40% more time per sample, mostly in the backward phase."},
		{job(t, 1, 32, 1, 0, 64), 1, 30, "About as fast: 15.6 ms per sample, against 15.6 ms. Apart from that, start-up took 32.0 s, against 2.00 s."},
		{job(t, 1, 32, 1.1, 0, 64), 1.1, 30, "Slower: 10% more time per sample, mostly in the backward phase."},
		{job(t, 2, 2, 0.8, 0, 32), 0.8, 0, "Faster: 20% less time per sample"},
		{job(t, 2, 2, 1, 0.5, 32), 1.5, 0, "Slower: 50% more time per sample, mostly in data loading."},
	} {
		got := Compare(base, c.head)
		require.True(t, strings.HasPrefix(got.Text, c.text), got.Text)
		require.InDelta(t, c.ratio, *got.Steady.Ratio, 1e-6, c.text)
		require.InDelta(t, c.startup, got.Steady.StartupAddedS, 1e-6)
		require.Len(t, got.Caveats, len(c.head.Ranks)-1)
		var sum float64
		for _, cause := range got.Steady.Causes {
			sum += cause.AddedS
			require.NotEqual(t, Compilation, cause.Cause)
		}
		require.InDelta(t, *got.Steady.HeadS-*got.Steady.BaseS, sum, 1e-9)
	}
}

func TestANonFiniteLossNamesItsSteps(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	s.Steps(1, 20, 0)
	for _, n := range []int{9, 3, 17} {
		s.In(n, span.Event, "nonfinite_loss", float64(n), float64(n))
	}
	require.Contains(t, summarise(t, s).Findings[0].Text, "non-finite loss or gradient, at steps 3, 9 and 17. Look at")
	require.Equal(t, ", at steps 1, 2, 3, 4, 5 and later ones", atSteps([]int64{1, 2, 3, 4, 5, 6}))
}
