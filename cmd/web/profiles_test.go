package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestAKillAtEachStageOfAProfileLosesNothing(t *testing.T) {
	const first = "/api/v1/runs/r/profiles/1"
	trace := func(rank int) []byte {
		return testkit.Gzip(t, []byte(testkit.Profile(0.6+float64(rank), 0.2, 0.1, 0.1)))
	}
	data := t.TempDir()
	s := serve(t, data)
	for rank := range 2 {
		sender := testkit.Sender{Source: fmt.Sprint(rank), Rank: rank}
		sender.Steps(1, 10, 0)
		s.json(http.StatusOK, http.MethodPost, spansOf("r"), sender.Take())
	}
	asked := s.json(http.StatusAccepted, http.MethodPost, "/api/v1/runs/r/profiles", nil)
	for rank := range 2 {
		s.kill()
		s = serve(t, data)
		require.Subset(t, s.json(http.StatusOK, http.MethodPost, spansOf("r"), nil)["profile"], object{"id": 1.0, "first_step": asked["first_step"]})
		s.text(http.StatusNoContent, http.MethodPost, fmt.Sprint(first, "/answers?round=1&outcome=traced&rank=", rank), trace(rank))
	}
	s.kill()

	finish := func() any {
		s = serve(t, data)
		soon(t, "the profile", func() bool { return s.get(first)["status"] == "done" })
		id := s.get(first)["report_id"]
		require.Len(t, s.analysed(id.(string))["traces"], 2)
		require.Len(t, s.get("/api/v1/reports")["reports"], 1)
		s.kill()
		return id
	}
	id := finish()
	// One moment is too short to hit: the report is stored, and the profile is not yet marked as done. So that state is put back.
	alter(t, data, "UPDATE profiles SET status = 'packing', report_id = NULL")
	for rank := range 2 {
		alter(t, data, fmt.Sprintf("UPDATE profile_answers SET trace = x'%x' WHERE rank = %d", trace(rank), rank))
	}
	require.Equal(t, id, finish())
}

func TestUsageCountsTheRunsOfAnEarlierRelease(t *testing.T) {
	data := copyOf(t, "testdata/releases/0.1.0")
	token := strings.TrimSpace(succeed(t, "token", "create", "lead", "--role=reader", "--data", data))
	s := serve(t, data, "--gpu-hour-price", "2")
	s.token = token
	var hours float64
	listed := s.get("/api/v1/runs")["runs"].([]any)
	require.NotEmpty(t, listed)
	for _, run := range listed {
		for _, rank := range s.get("/api/v1/runs/" + url.PathEscape(run.(object)["name"].(string)))["ranks"].([]any) {
			hours += rank.(object)["wall_time_s"].(float64) / 3600
		}
	}
	var usage object
	soon(t, "every run to be counted", func() bool {
		usage = s.get("/api/v1/usage?from=2000-01-01")
		return usage["uncounted_runs"] == 0.0
	})
	require.Len(t, usage["runs"], len(listed))
	require.InEpsilon(t, hours, usage["gpu_hours"], 1e-9)
	require.InEpsilon(t, 2*hours, usage["cost"], 1e-9)
}
