package handlers_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/profiles"
)

// stopClock gives the site a clock that moves only when the returned function is called.
func (s *site) stopClock() (pass func(time.Duration)) {
	var passed atomic.Int64
	began := time.Now().Truncate(time.Second)
	s.app.Runs.Now = func() time.Time { return began.Add(time.Duration(passed.Load())) }
	return func(d time.Duration) { passed.Add(int64(d)) }
}

const profilesOfR = "/api/v1/runs/r/profiles"

// profiledSite has a run of two ranks whose steps 0 to 19 took a second each, and its profile 1, of three steps.
func profiledSite(t *testing.T) (*site, func(time.Duration)) {
	s := newSite(t)
	pass := s.stopClock()
	s.train("r", 0, 20, 0.02)
	s.json(http.StatusAccepted, http.MethodPost, profilesOfR, []byte(`{"steps": 3}`))
	s.app.Profiles.Advance(t.Context())
	return s, pass
}

func (s *site) answer(id, round, rank int, outcome string, trace []byte) int {
	return s.call(http.MethodPost, fmt.Sprintf("%s/%d/answers?round=%d&rank=%d&outcome=%s", profilesOfR, id, round, rank, outcome), trace).status
}

func (s *site) advanced(id int) map[string]any {
	s.app.Profiles.Advance(s.t.Context())
	return s.json(http.StatusOK, http.MethodGet, fmt.Sprint(profilesOfR, "/", id), nil)
}

func (s *site) packedTrace(compute float64) []byte {
	var profiler testkit.Profiler
	profiler.Steps(3, func() { profiler.Launch("aten::mm", "gemm", 1000*compute) })
	return testkit.Gzip(s.t, []byte(profiler.String()))
}

// finishProfile has both ranks answer, and returns the id of the ready report.
func (s *site) finishProfile(id, round int, compute float64) string {
	for rank := range 2 {
		require.Equal(s.t, http.StatusNoContent, s.answer(id, round, rank, "traced", s.packedTrace(compute+float64(rank)/100)))
	}
	profile := s.advanced(id)
	require.Subset(s.t, profile, map[string]any{"status": "done", "problem": "", "traces": 2.0})
	_, err := s.app.Queue.Wait(s.t.Context(), profile["report_id"].(string))
	require.NoError(s.t, err)
	return profile["report_id"].(string)
}

func TestProfilesBecomeReportsThatAreLinkedBothWays(t *testing.T) {
	s, _ := profiledSite(t)
	request := s.post("r", nil)["profile"].(map[string]any)
	require.InDelta(t, 25.5, request["first_step"], 0.5, "the last step, the one under way, the one before the first, and four seconds")
	require.Equal(t, map[string]any{"id": 1.0, "round": 1.0, "first_step": request["first_step"], "steps": 3.0}, request)
	s.json(http.StatusConflict, http.MethodPost, profilesOfR, nil)
	first := s.finishProfile(1, 1, 0.6)
	require.NotContains(t, s.post("r", nil), "profile")
	report := s.json(http.StatusOK, http.MethodGet, "/api/v1/reports/"+first, nil)
	require.Len(t, report["traces"], 2)
	require.Subset(t, report["profile_of"], map[string]any{"run": "r", "steps": 3.0})
	require.Contains(t, s.get("/r/"+first), `href="/runs/r#profiles"`)

	require.Equal(t, 5.0, s.json(http.StatusAccepted, http.MethodPost, profilesOfR, nil)["steps"])
	second := s.finishProfile(2, 1, 0.9)
	require.Contains(t, s.get("/runs/r"), "/compare?base="+first+"&amp;head="+second)
	require.Contains(t, s.get("/compare?base="+first+"&head="+second), "aten::mm takes 300 µs more a step")

	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/reports/"+first, nil).status)
	require.Contains(t, s.get("/runs/r"), "its report was deleted")
	writer := bearer(s.token("w", auth.Writer))
	shared := "/s/" + s.json(http.StatusCreated, http.MethodPost, "/api/v1/runs/r/shares", nil, writer...)["token"].(string)
	require.NotContains(t, s.get(shared), second)
	require.NotContains(t, s.get("/runs/r", bearer(s.token("r", auth.Reader))...), "Profile now")
	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/runs/r", nil, writer...).status)
	require.NotContains(t, s.get("/r/"+second, writer...), "#profiles")
}

func TestARankThatHeardTooLateMovesAllRanksToLaterSteps(t *testing.T) {
	s, _ := profiledSite(t)
	s.answer(1, 1, 0, "traced", s.packedTrace(0.3))
	s.answer(1, 1, 1, "too_late", nil)
	s.train("r", 20, 20, 0.02)
	profile := s.advanced(1)
	require.Subset(t, profile, map[string]any{"status": "waiting", "round": 2.0, "traces": 0.0})
	require.InDelta(t, 49.5, profile["first_step"], 0.5)
	require.Equal(t, http.StatusGone, s.answer(1, 1, 1, "traced", s.packedTrace(0.3)))
	s.finishProfile(1, 2, 0.6)
}

func TestAProfileSaysWhyARankGaveNoTrace(t *testing.T) {
	for _, c := range []struct {
		outcome, want string
		after         time.Duration
	}{
		{"", "no agent answered. It cannot reach the server, or is of release 0.1.0", 30 * time.Second},
		{"heard", "did not finish those steps in time", 6 * time.Minute},
		{"own_profiler", "uses a profiler of its own", 0},
		{"not_written&detail=%3Cb%3E", "whose disk may be full (<b>)", 0},
	} {
		s, pass := profiledSite(t)
		s.answer(1, 1, 0, "traced", s.packedTrace(0.6))
		s.answer(1, 1, 0, "heard", nil) // it comes late, and must not replace the trace
		require.Equal(t, "waiting", s.advanced(1)["status"])
		if c.outcome != "" {
			s.answer(1, 1, 1, c.outcome, nil)
		}
		pass(c.after)
		profile := s.advanced(1)
		require.Subset(t, profile, map[string]any{"status": "done", "traces": 1.0})
		require.Contains(t, profile["problem"], "No trace from rank 1: ")
		require.Contains(t, profile["problem"], c.want)
		require.NotContains(t, s.get("/runs/r"), "<b>)")
	}
}

func TestAProfileFailsWhenItsJobEnds(t *testing.T) {
	s, pass := profiledSite(t)
	for rank := range 2 {
		s.answer(1, 1, rank, "heard", nil)
		sender := testkit.Sender{Source: fmt.Sprint("agent", rank), Rank: rank}
		sender.Event("job_end", 21, "")
		s.post("r", sender.Take())
	}
	require.Equal(t, "waiting", s.advanced(1)["status"], "a trace may follow the last record")
	pass(10 * time.Second)
	require.Subset(t, s.advanced(1), map[string]any{"status": "failed", "problem": "No trace from ranks 0, 1: the job ended first.", "report_id": nil})
	require.Contains(t, s.json(http.StatusConflict, http.MethodPost, profilesOfR, nil)["error"], "finished")
}

func TestTimeForWhichTheServerWasDownCountsAgainstNoRank(t *testing.T) {
	s, pass := profiledSite(t)
	pass(time.Hour)
	s.app.Profiles = profiles.New(s.app.DB, s.app.Runs, s.app.SubmitProfile, s.app.Log)
	require.Equal(t, "waiting", s.advanced(1)["status"])
}

func TestTracesWaitForAReportThatCannotBeStoredYet(t *testing.T) {
	s, _ := profiledSite(t)
	incoming := filepath.Join(s.data, "archives", "incoming")
	require.NoError(t, os.Remove(incoming))
	for rank := range 2 {
		s.answer(1, 1, rank, "traced", s.packedTrace(0.6))
	}
	profile := s.advanced(1)
	require.Equal(t, "packing", profile["status"])
	require.Contains(t, profile["problem"], "will be tried again")
	require.NoError(t, os.Mkdir(incoming, 0o700))
	require.Subset(t, s.advanced(1), map[string]any{"status": "done", "problem": "", "traces": 2.0})
}

func TestFaultyRequestsAndAnswers(t *testing.T) {
	s, _ := profiledSite(t)
	for _, steps := range []string{"0", "101", "x", "99999999999999999999"} {
		s.json(http.StatusBadRequest, http.MethodPost, profilesOfR+"?steps="+steps, nil)
	}
	s.json(http.StatusNotFound, http.MethodPost, "/api/v1/runs/other/profiles", nil)
	s.post("other", nil)
	s.json(http.StatusConflict, http.MethodPost, "/api/v1/runs/other/profiles", nil)
	s.json(http.StatusNotFound, http.MethodGet, "/api/v1/runs/other/profiles/1", nil)
	require.Equal(t, http.StatusBadRequest, s.answer(1, 1, 0, "traced", nil))
	require.Equal(t, http.StatusBadRequest, s.answer(1, 1, 0, "other", nil))
	require.Equal(t, http.StatusGone, s.answer(1, 1, 2, "heard", nil))
	s.app.MaxUpload = 10
	require.Equal(t, http.StatusRequestEntityTooLarge, s.answer(1, 1, 0, "traced", s.packedTrace(0.6)))
}

func TestBrowserProfileARunAndFollowTheLinks(t *testing.T) {
	s := newSite(t)
	s.stopClock()
	s.train("r", 0, 20, 0.02)
	b := newTab(t, s.URL+"/runs/r")
	b.click("#profile-now")
	b.shows("#profile-1", "waiting: 0 of 2 ranks")
	s.finishProfile(1, 1, 0.6)
	b.until(`document.querySelector("#profile-1 a") && !document.querySelector("#profile-now").disabled`)
	b.click("#profile-1 a")
	b.shows("#profile-of", "A profile of 5 steps")
}
