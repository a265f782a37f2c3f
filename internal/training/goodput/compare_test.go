package goodput

import (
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
		steady(t, 0.05, 0.3, 1000): "Faster: 15% less wall time per step, mostly in data loading.",
		steady(t, 0.2, 0.6, 1000):  "Slower: 30% more wall time per step, mostly in the forward phase. The steps themselves take 38% more.",
		steady(t, 0.4, 0.1, 1000):  "About as fast: 1.00 s of wall time per step, against 1.00 s. The steps themselves take 25% less, but other time makes up for it.",
		steady(t, 0.2, 0.6, 2000):  "Faster: 35% less wall time per million tokens, mostly in the step outside its phases. The steps themselves take 31% less.",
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
	require.Equal(t, "Slower: 100% more wall time per step, mostly in restarts. The steps themselves take 25% more.", c.Text)
	require.Len(t, c.Caveats, 4, "few steps, unequal lengths, a restart, not ended")
	require.Nil(t, Compare(summarise(t), steady(t, 0.2, 0.3, 1000)).Ratio)
}
