package pairing_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/report/pairing"
)

func at(rate, outputTokens float64) pairing.Candidate {
	return pairing.Candidate{Conditions: facts.Conditions{Demand: facts.Demand{Stated: true, Rate: rate}, Work: facts.Work{OutputTokens: outputTokens}}}
}

func TestMatch(t *testing.T) {
	type side = []pairing.Candidate
	for name, c := range map[string]struct {
		base, head side
		want       [][2]int
	}{
		"one each, whatever they are":     {side{at(1, 100)}, side{at(8, 500)}, [][2]int{{0, 0}}},
		"by load and not by position":     {side{at(1, 0), at(4, 0), at(16, 0)}, side{at(16, 0), at(4, 0)}, [][2]int{{2, 0}, {1, 1}}},
		"within one percent":              {side{at(9.8, 0), at(17, 0)}, side{at(9.87, 0), at(17.2, 0)}, [][2]int{{0, 0}}},
		"one against several":             {side{at(2, 0)}, side{at(1, 0), at(4, 0)}, nil},
		"by work at one load":             {side{at(1, 100), at(1, 500)}, side{at(1, 490), at(1, 103)}, [][2]int{{1, 0}, {0, 1}}},
		"unlike work, without a choice":   {side{at(1, 100), at(4, 100)}, side{at(1, 50), at(4, 50)}, [][2]int{{0, 0}, {1, 1}}},
		"unlike work, with a choice":      {side{at(1, 100), at(1, 500)}, side{at(1, 250)}, nil},
		"by scenario, with nothing known": {side{{Scenario: "a"}, {Scenario: "a#2"}}, side{{Scenario: "a#2"}}, [][2]int{{1, 0}}},
	} {
		var got [][2]int
		for _, pair := range pairing.Match(c.base, c.head) {
			got = append(got, [2]int{pair.Base, pair.Head})
		}
		require.Equal(t, c.want, got, name)
	}
}
