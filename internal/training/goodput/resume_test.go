package goodput

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

// attemptPlan is 35 counted steps, with a save after every tenth.
type attemptPlan struct {
	loaded string // the attrs of its loaded_saves, or "" for none
	late   string // those of a load after its last step
	// unnamed gives it one more checkpoint, after step 33, in a format whose loads are not seen.
	unnamed bool
}

// restartedJob has two ranks. Only the first saves, and only the second loads. Attempt 0 names its saves a10 to a30, and so on.
func restartedJob(plans []attemptPlan) []*testkit.Sender {
	senders := []*testkit.Sender{{Source: "a"}, {Source: "b", Rank: 1}}
	saver, loader := senders[0], senders[1]
	for i, plan := range plans {
		begin := float64(100 * i)
		for _, s := range senders {
			s.Event("job_start", begin, "")
			for n := 1; n <= 35; n++ {
				// The second rank begins its next step before the first has begun to save.
				s.In(n, span.Span, Step, begin+float64(n)-0.45*float64(s.Rank), begin+float64(n)+0.5).Counted = true
			}
		}
		for n := 10; n <= 30; n += 10 {
			at := begin + float64(n)
			saver.Add(span.Span, Checkpoint, at+0.6, at+0.8)
			saver.In(n, span.Metric, "saved", at+0.8, at+0.8).Attrs = fmt.Appendf(nil, `{"save":"%c%d"}`, 'a'+i, n)
		}
		if plan.unnamed {
			saver.Add(span.Span, Checkpoint, begin+33.6, begin+33.8)
		}
		if plan.loaded != "" {
			saver.Add(span.Metric, "loaded_saves", begin+1.5, begin+1.5).Attrs = []byte(`{"saves":[]}`)
			loader.Add(span.Metric, "loaded_saves", begin+1.5, begin+1.5).Attrs = []byte(plan.loaded)
		}
		if plan.late != "" {
			loader.Add(span.Metric, "loaded_saves", begin+36, begin+36).Attrs = []byte(plan.late)
		}
	}
	return senders
}

func TestARestartLosesTheStepsAfterTheSaveThatItLoaded(t *testing.T) {
	loads := func(names string) attemptPlan { return attemptPlan{loaded: `{"saves":[` + names + `]}`} }
	nothing := loads("")
	for name, c := range map[string]struct {
		plans []attemptPlan
		lost  int64
		basis LossBasis
	}{
		"an older save":                     {[]attemptPlan{nothing, loads(`"a10"`)}, 25, ByLoadedSave},
		"the newest of two":                 {[]attemptPlan{nothing, loads(`"a20","a10"`)}, 15, ByLoadedSave},
		"a chain":                           {[]attemptPlan{nothing, loads(`"a10"`), loads(`"b30"`)}, 25 + 5, ByLoadedSave},
		"past an attempt that began afresh": {[]attemptPlan{nothing, nothing, loads(`"a30"`)}, 5 + 35, ByLoadedSave},
		"nothing":                           {[]attemptPlan{nothing, nothing}, 35, ByNothingLoaded},
		"only the base model":               {[]attemptPlan{loads(`"base"`), loads(`"base"`)}, 35, ByNothingLoaded},
		"its own save, to test it":          {[]attemptPlan{nothing, {loaded: nothing.loaded, late: `{"saves":["b10"],"late":true}`}}, 35, ByNothingLoaded},
		"an earlier save, but late":         {[]attemptPlan{nothing, {loaded: nothing.loaded, late: `{"saves":["a10"],"late":true}`}}, 5, ByGuess},
		"a save that was not seen":          {[]attemptPlan{nothing, loads(`"converted"`)}, 5, ByGuess},
		"loads that are not watched":        {[]attemptPlan{{}, {}}, 5, ByGuess},
		"loads that are not all known":      {[]attemptPlan{nothing, {loaded: `{"saves":[],"incomplete":true}`}}, 5, ByGuess},
		"a malformed list":                  {[]attemptPlan{nothing, {loaded: `{"saves":7}`}}, 5, ByGuess},
		"a later save in another format":    {[]attemptPlan{{loaded: nothing.loaded, unnamed: true}, nothing}, 2, ByGuess},
	} {
		t.Run(name, func(t *testing.T) {
			senders := restartedJob(c.plans)
			s := summarise(t, senders...)
			require.Equal(t, c.lost, s.LostSteps)
			require.Equal(t, c.basis, s.Attempts[len(s.Attempts)-1].LossBasis)
			require.Equal(t, c.basis == ByGuess, s.LossIsGuess)
			if c.basis != ByGuess {
				require.Equal(t, c.lost, s.Ranks[1].LostSteps)
			}
			beganAgain := c.basis == ByNothingLoaded || len(c.plans) == 3 && c.plans[1] == nothing
			require.Equal(t, beganAgain, found(s, "no_resume") != nil)

			// The order of arrival changes nothing, even with a summary made after each record.
			senders = restartedJob(c.plans)
			records := slices.Concat(senders[0].Records, senders[1].Records)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
			run := New()
			var shuffled *Summary
			for _, record := range records {
				shuffled = feed(t, run, &testkit.Sender{Records: []span.Record{record}})
			}
			require.Equal(t, s.Ranks, shuffled.Ranks)
		})
	}
}

func TestStagingAloneSavesNothing(t *testing.T) {
	s := &testkit.Sender{Source: "a"}
	for _, begin := range []float64{0, 100} {
		s.Event("job_start", begin, "")
		for n := 1; n <= 10; n++ {
			s.In(n, span.Span, Step, begin+float64(n), begin+float64(n)+0.5).Counted = true
		}
	}
	s.Add(span.Span, Checkpoint, 4.5, 7).Background = true
	s.Add(span.Span, Checkpoint, 8.5, 9).Attrs = []byte(`{"staging":true}`)
	summary := summarise(t, s)
	require.EqualValues(t, 6, summary.LostSteps)
	require.InDelta(t, 0.5, summary.Breakdown[Checkpoint], 1e-9)
}
