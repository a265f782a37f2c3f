package owner

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

func TestAScheduleAgreesWithLookingAtEveryRequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string { return string(rune('a' + random.IntN(3))) }
	for range 500 {
		var works []*Work
		for range 1 + random.IntN(8) {
			start := float64(random.IntN(30))
			spans := []stats.Span[float64]{{Start: start, End: start + float64(random.IntN(12))}}
			works = append(works, &Work{
				Owner: facts.Owner{Deployment: name(), Scenario: name()}, LeftOut: random.IntN(3) == 0,
				Requests: func() (measured, warmup []stats.Span[float64]) { return spans, nil },
			})
		}
		s := newSchedule(works)
		for from := -2.0; from < 45; from++ {
			to := from + float64(random.IntN(3))
			zones := []float64{-9, -4, 0, 5, 11}[random.IntN(5):]
			zones = zones[:1+random.IntN(len(zones))]
			var want Share
			isBusy := false
			for _, work := range works {
				spans, _ := work.Requests()
				if !slices.ContainsFunc(zones, func(zone float64) bool { return spans[0].Start <= to-zone && spans[0].End >= from-zone }) {
					continue
				}
				share := Share{Owner: work.Owner, Warmup: work.LeftOut}
				if !isBusy {
					want = share
				}
				want = common(want, share)
				isBusy = true
			}
			got, found := s.shareInZones(zones, from, to)
			require.Equal(t, isBusy, found)
			require.Equal(t, want, got)
		}
	}
}
