package handlers_test

import (
	"bytes"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/demo"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/span"
)

func (s *site) post(run string, body []byte) map[string]any {
	return s.json(http.StatusOK, http.MethodPost, "/api/v1/runs/"+url.PathEscape(run)+"/spans", body)
}

// train posts two ranks' steps, with a sample of each one's GPU. Rank 1 waits so long for its data.
func (s *site) train(run string, first, count int, wait float64) {
	for rank, wait := range []float64{0.02, wait} {
		sender := testkit.Sender{Source: strconv.Itoa(rank) + "-" + strconv.Itoa(first), Rank: rank}
		sender.Train(first, count, float64(first), wait)
		sender.Sample("gpu.power_w", "n1", rank, float64(first), 400)
		sender.Sample("gpu.throttle_reasons", "n1", rank, float64(first), float64(rank*0x20))
		s.post(run, sender.Take())
	}
}

func TestPostingRecords(t *testing.T) {
	s, sender := newIdleSite(t), testkit.Sender{Source: "a"}
	sender.Steps(0, 3, 0)
	good := sender.Take()
	packed := testkit.Gzip(t, append([]byte("\n{oops\n"), good...))
	s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/runs/r/spans", packed[:len(packed)-5])
	s.json(http.StatusRequestEntityTooLarge, http.MethodPost, "/api/v1/runs/r/spans", bytes.Repeat(testkit.Gzip(t, make([]byte, 1<<20)), span.MaxPost>>20+1))
	s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/runs/a%0Ab/spans", good)
	s.json(http.StatusNotFound, http.MethodGet, "/api/v1/runs/r", nil)

	require.JSONEq(t, `{"accepted":3,"duplicates":0,"rejected":[{"line":2,"message":"the line is not one JSON object"}],"rejected_count":1}`,
		s.call(http.MethodPost, "/api/v1/runs/r/spans", packed).body)
	require.EqualValues(t, 3, s.post("r", good)["duplicates"])
	require.Subset(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/runs/r", nil),
		map[string]any{"status": "running", "goodput": 1.0, "step_count": 3.0, "mfu": nil, "phases": []any{}, "findings": []any{}, "url": s.URL + "/runs/r"})

	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/runs/r", nil).status)
	s.json(http.StatusNotFound, http.MethodDelete, "/api/v1/runs/r", nil)
	require.EqualValues(t, 3, s.post("r", good)["accepted"])
}

func TestTheSampleRun(t *testing.T) {
	s := newIdleSite(t)
	require.Contains(t, s.get("/"), "Open the sample run")
	require.Contains(t, s.get("/runs"), "Open the sample run")
	for range 2 {
		s.call(http.MethodPost, "/sample/run", nil)
		run := s.json(http.StatusOK, http.MethodGet, "/api/v1/runs/"+url.PathEscape(demo.RunName), nil)
		require.Subset(t, run, map[string]any{"status": "finished", "restarts": 1.0, "step_count": 800.0, "lost_steps": 61.0})
	}
	page := s.get("/runs/" + url.PathEscape(demo.RunName))
	require.Contains(t, page, "The other ranks wait for rank 2")
	require.Contains(t, page, "Every rank skipped 1 step")
	require.Contains(t, page, "Nothing in it was measured.")
}

func TestRanksShareAnEventsRow(t *testing.T) {
	s := newIdleSite(t)
	for _, rank := range []int{0, 1, 2, 5} {
		sender := testkit.Sender{Source: strconv.Itoa(rank), Rank: rank}
		sender.Event("job_start", float64(rank), `{"host":"<n1>","pid":`+strconv.Itoa(rank)+`}`)
		sender.Event("job_end", 10, `{"exit_code":`+strconv.Itoa(rank/5)+`}`)
		s.post("r", sender.Take())
	}
	page := s.get("/runs/r")
	require.Equal(t, 2, strings.Count(page, ">0–2, 5<"))
	require.Contains(t, page, "host: &lt;n1&gt; · pid: 0, 1, 2, …")
	require.Contains(t, page, "exit_code: 0, 1<")
}

func TestARunWithNoRecordsHasAPage(t *testing.T) {
	s := newIdleSite(t)
	require.Contains(t, s.get("/runs"), "gpuagent run --server "+s.URL)
	s.post("r", nil)
	require.Contains(t, s.get("/runs/r"), "Nothing has been timed.")
	require.Contains(t, s.get("/compare/runs?base=r&head=r"), "cannot be compared")
	require.Subset(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/runs/r", nil), map[string]any{"wall_time_s": 0.0, "ranks": []any{}})
}

func TestNamesStayText(t *testing.T) {
	s, sender := newIdleSite(t), testkit.Sender{Source: "a"}
	const odd = "<b>a/b|c 100%(é)"
	sender.Steps(0, 2, 0)
	sender.In(0, span.Phase, odd, 0, 1)
	sender.Add(span.Span, odd, 2, 3)
	sender.Event(odd, 1, `{"note":"<b>"}`)
	sender.Metric(0, odd, 1, 1.7e308)
	sender.Metric(0, odd, 1, 1.7e308)
	sender.Metric(1, odd, 1, -1)
	body := sender.Take()
	for _, name := range []string{odd, "a%2Fb"} {
		s.post(name, body)
		run := s.json(http.StatusOK, http.MethodGet, "/api/v1/runs/"+url.PathEscape(name), nil)
		require.Equal(t, name, run["name"])
		page := run["url"].(string)[len(s.URL):]
		require.NotContains(t, s.get(page)+s.get("/runs"), "<b>")
		require.Contains(t, s.get(page+"/summary.md"), `| \<b\>a/b\|c 100%(é) | 1 | 1.00 s |`)
	}
}

func TestTheRunPageAndItsRefresh(t *testing.T) {
	s := newIdleSite(t)
	s.train("r", 0, 30, 0.4)
	page := s.get("/runs/r")
	for _, want := range []string{"Goodput is 60%", "The other ranks wait for rank 1", "1 (straggler)", "optimizer_step", "(no phase)", "grad_norm", "heat", `data-edition="1-2-running-false"`} {
		require.Contains(t, page, want)
	}
	require.Equal(t, http.StatusNoContent, s.call(http.MethodGet, "/runs/r?seen=1-2-running-false", nil, "HX-Request", "true").status)
	s.train("r", 30, 1, 0.4)
	require.Contains(t, s.get("/runs/r?seen=1-2-running-false", "HX-Request", "true"), "31 steps")
	require.Contains(t, s.get("/metrics"), `stallwatch_run_goodput_ratio{run="r"} 0.9`)
	require.Contains(t, s.get("/metrics"), `stallwatch_run_status{run="r",status="running"} 1`)
}

func TestTraceExport(t *testing.T) {
	s := newIdleSite(t)
	s.train("r", 0, 30, 0.4)
	names := map[string]int{}
	for _, event := range s.json(http.StatusOK, http.MethodGet, "/runs/r/trace.json?from=3&to=5&rank=", nil)["traceEvents"].([]any) {
		names[event.(map[string]any)["name"].(string)]++
	}
	require.Subset(t, names, map[string]int{"step": 6, "forward": 6, "data_loading": 4, "process_name": 2})
	for query, status := range map[string]int{"from=90": http.StatusNotFound, "from=5&to=3": http.StatusBadRequest, "rank=x": http.StatusBadRequest} {
		require.Equal(t, status, s.call(http.MethodGet, "/runs/r/trace.json?"+query, nil).status, query)
	}
}

func TestRunsAreListedAndCompared(t *testing.T) {
	s := newIdleSite(t)
	for i := range 49 {
		s.post("empty "+strconv.Itoa(i), nil)
	}
	s.train("Before", 0, 30, 0.4)
	s.train("after", 0, 30, 0.02)
	list := s.json(http.StatusOK, http.MethodGet, "/api/v1/runs", nil)
	require.EqualValues(t, 2, list["next_page"])
	require.Subset(t, list["runs"].([]any)[0], map[string]any{"name": "after", "step_count": 30.0, "rank_count": 2.0})
	require.Len(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/runs?q=bEF", nil)["runs"], 1)

	require.InDelta(t, 1, s.json(http.StatusOK, http.MethodGet, "/api/v1/compare/runs?base=Before&head=after", nil)["ratio"], 1e-3)
	require.Contains(t, s.get("/compare/runs.md?base=Before&head=after"), "| all but start-up and exit | 122 s | 122 s |")
	require.Equal(t, "there is no such run: gone", s.json(http.StatusNotFound, http.MethodGet, "/api/v1/compare/runs?base=gone&head=after", nil)["error"])
	s.json(http.StatusBadRequest, http.MethodGet, "/api/v1/compare/runs?base=after", nil)
}
