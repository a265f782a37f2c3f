package trouble

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func at(number int, where, waitsIn string, collectives ...Collective) Rank {
	return Rank{Number: number, Stack: Stack{Where: where, Frames: []string{where}, WaitsIn: waitsIn, Collectives: collectives}}
}

func TestBlame(t *testing.T) {
	const loop, reader = "main (train.py:9)", "read_shard (data.py:88)"
	reducing := Collective{Group: "0", Begun: 41, Number: 41, Call: "all_reduce [8]", Pending: true, Uses: 41}
	done := Collective{Group: "0", Begun: 40, Number: 40, Call: "all_reduce [8]", Uses: 40}
	stray := Collective{Group: "0", Begun: 41, Number: 41, Call: "barrier", Pending: true, Uses: 1}
	earlier := reducing
	earlier.Begun = 40
	for name, c := range map[string]struct {
		ranks  []Rank
		blamed []int
		text   string
	}{
		"alone": {[]Rank{at(0, reader, "")}, []int{0}, "Rank 0 is in read_shard (data.py:88)."},
		"of two, the one that does not wait": {[]Rank{at(0, loop, "backward"), at(1, reader, "")}, []int{1},
			"Rank 1 is in read_shard (data.py:88); rank 0 waits in backward."},
		"by the recorder, where the stacks show no waiting": {[]Rank{at(0, reader, "", done), at(1, loop, "", reducing), at(2, loop, "", reducing)}, []int{0},
			"Rank 0 is in read_shard (data.py:88); ranks 1–2 wait in all_reduce."},
		"stuck in its own backward pass": {[]Rank{at(0, loop, "backward", reducing), at(1, loop, "backward", done)}, []int{1}, "Rank 1 is in main"},
		"behind":                         {[]Rank{at(0, loop, "backward", earlier), at(1, loop, "backward", reducing)}, []int{0}, "Rank 0 is in main"},
		"in a stray collective":          {[]Rank{at(0, loop, "all_reduce", reducing), at(1, reader, "barrier", stray)}, []int{1}, "waiting for barrier; rank 0 waits in all_reduce."},
		"stopped":                        {[]Rank{at(0, reader, ""), {Number: 1, State: Stopped}}, []int{1}, "Rank 1 is stopped"},
		"exited, and waited for":         {[]Rank{at(0, loop, "barrier"), {Number: 1, State: Exited}}, []int{1}, "Rank 1 has exited"},
		"exited, with no one waiting":    {[]Rank{at(0, reader, ""), {Number: 1, State: Exited}}, []int{0}, "Rank 0 is in read_shard"},
		"the odd one of three":           {[]Rank{at(0, loop, ""), at(1, reader, ""), at(2, loop, "")}, []int{1}, "ranks 0, 2 are in main"},
		"nothing sets one apart":         {[]Rank{at(0, reader, ""), at(1, reader, "")}, []int{0, 1}, "Ranks 0–1 are in read_shard (data.py:88)."},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Blame(c.ranks)
			require.Equal(t, c.blamed, verdict.Ranks)
			require.Contains(t, verdict.Text, c.text)
		})
	}
	groups := Blame([]Rank{at(0, loop, "backward"), at(1, reader, ""), at(2, loop, "backward")}).Stacks
	require.Equal(t, []Group{{[]int{1}, []string{reader}}, {[]int{0, 2}, []string{loop}}}, groups)
}

func TestAReportIsCutToItsLimits(t *testing.T) {
	rank := Rank{Stack: Stack{Frames: make([]string, 100), Where: strings.Repeat("€", 100)}}
	ranks := make([]Rank, 1000)
	ranks[0] = rank
	attrs, err := json.Marshal(Report{&Pause{FromNS: 1, Ranks: ranks}})
	require.NoError(t, err)
	report, err := ParseReport(attrs, 2)
	require.NoError(t, err)
	require.Len(t, report.Pause.Ranks, MaxRanks)
	require.Len(t, report.Pause.Ranks[0].Frames, MaxFrames)
	require.Equal(t, strings.Repeat("€", 66), report.Pause.Ranks[0].Where)

	_, err = ParseReport(attrs, 0)
	require.ErrorContains(t, err, "does not begin before")
}

func FuzzReport(f *testing.F) {
	f.Add(`{"pause":{"number":1,"from_ns":5,"ranks":[{"rank":1,"state":"stopped"},{"rank":0,"frames":["f"],"collectives":[{"pending":true,"call":"a b"}]}]}}`)
	f.Add(`{"cause":"exception","text":"raised","frames":["f"]}`)
	f.Fuzz(func(t *testing.T, attrs string) {
		if death, ok := ParseDeath([]byte(attrs)); ok {
			require.LessOrEqual(t, len(death.Text), MaxFailureText)
		}
		if report, err := ParseReport([]byte(attrs), 10); err == nil && report.Pause != nil {
			verdict := Blame(report.Pause.Ranks)
			require.NotEmpty(t, verdict.Text)
			require.Equal(t, len(report.Pause.Ranks) == 0, len(verdict.Ranks) == 0)
		}
	})
}
