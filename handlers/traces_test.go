package handlers_test

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/facts"
	"stallwatch/internal/testkit"
)

func TestTracePages(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(testkit.Files{
		"a.json": testkit.Trace(testkit.Event("kernel", "<img src=x>", 1, 0)), "b.json": testkit.Trace(testkit.Event("cpu_op", "ProfilerStep#1", 1, 5)),
		"c.nsys-rep": "not one", "host.csv": "power.draw [W]\n30 W\n",
	}, "")
	require.Contains(t, s.get(page), "No GPU time could be read from c.nsys-rep")
	require.Contains(t, s.get(page+"/traces/0?gpu=9"), "&lt;img src=x&gt;")
	require.Contains(t, s.get(page+"/traces/1"), "no GPU work")
	for _, missing := range []string{"2", "3", "-1", "x"} {
		require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, page+"/traces/"+missing, nil).status)
	}
	var export bytes.Buffer
	require.NoError(t, facts.Expand(&export, []byte(s.get(page+"/traces/1/perfetto.json.gz"))))
	require.Contains(t, export.String(), `"name":"ProfilerStep#1","pid":1,"tid":1,"ts":0.000,"dur":5.000`)
}

func TestATracesViewIsInItsAddress(t *testing.T) {
	s := newSite(t)
	first, second := &testkit.Profiler{}, &testkit.Profiler{Rank: 1}
	first.Steps(2, func() { first.Launch("aten::add", "elementwise", 10) })
	second.Steps(3, func() { second.Launch("aten::mm", "sm90_gemm", 100) })
	page := "/r/" + s.upload(testkit.Files{"t.json": testkit.Trace(append(first.Events(), second.Events()...)...)}, "")
	require.Contains(t, s.get(page), page+"/traces/0?gpu=1")

	page += "/traces/0?gpu=1"
	require.Contains(t, s.get(page+"&csv=kernels&q=matrix"), "sm90_gemm,0.0003,")
	require.Contains(t, s.get(page+"&csv=kernels&from=50&to=130"), "sm90_gemm,0.00006,0.75,2,")
	require.Contains(t, s.get(page+"&csv=kernels&from=-5&to=1e30"), "sm90_gemm,0.0003,")
	for _, wrong := range []string{"from=x", "from=NaN", "from=9&to=8", "from=1000", "step=0", "step=99"} {
		require.Equal(t, http.StatusBadRequest, s.call(http.MethodGet, page+"&"+wrong, nil).status, wrong)
	}
}

func TestTwoTracesLeadToTheirOperatorsAndToAdvice(t *testing.T) {
	s := newSite(t)
	upload := func(operator string) string {
		p := &testkit.Profiler{}
		p.Steps(3, func() { p.Launch(operator, "kernel", 100) })
		return s.upload(testkit.Files{"t.json": p.String()}, "")
	}
	base, head := upload("gone"), upload("added")
	sides := "?base=" + base + "&head=" + head
	page := s.get("/compare" + sides)
	require.Contains(t, page, "/r/"+base+"/traces/0?mark=gone")
	require.Contains(t, page, "/r/"+head+"/traces/0?mark=added")
	require.Contains(t, page, "Primary bottleneck: compute")

	share := s.json(http.StatusCreated, http.MethodPost, "/api/v1/compare/shares"+sides, nil)
	require.NotContains(t, s.get("/s/"+share["token"].(string)), "/traces/0", "a guest cannot open the two reports")
}

func TestBrowserFollowsACauseToItsKernel(t *testing.T) {
	b := newTab(t, newSite(t).URL)
	b.click("#sample button")
	b.shows("#verdict", "communication that compute does not cover")
	b.chartsDrawn("why", "traces", "telemetry")
	b.click(`a.why[aria-label*="P4"]`)
	b.shows("#why h2", "Why is P4 slower than P1 on ref2va?")
	b.until(`location.search.includes("why=P4")`)

	b.click("#traces summary")
	b.click("#traces td a")
	b.shows("#timeline", "uncovered communication")
	b.do(chromedp.SendKeys(chromedp.CSS("#kernels [type=search]"), "NCCL"))
	b.until(`document.querySelectorAll("#kernels tbody tr").length == 1 && location.search.includes("q=NCCL")`)
}
