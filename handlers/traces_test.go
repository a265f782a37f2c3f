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
	require.Contains(t, s.get(page), "no GPU time was found")
	require.Contains(t, s.get(page+"/traces/0?gpu=9"), "&lt;img src=x&gt;")
	require.Contains(t, s.get(page+"/traces/1"), "no GPU work")
	for _, missing := range []string{"2", "3", "-1", "x"} {
		require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, page+"/traces/"+missing, nil).status)
	}
	var export bytes.Buffer
	require.NoError(t, facts.Expand(&export, []byte(s.get(page+"/traces/1/perfetto.json.gz"))))
	require.Contains(t, export.String(), `"name":"ProfilerStep#1","pid":1,"tid":1,"ts":0.000,"dur":5.000`)
}

func TestBrowserFollowsACauseToItsKernel(t *testing.T) {
	b := newTab(t, newSite(t).URL)
	b.click("#sample button")
	b.shows("#verdict", "communication that compute does not cover")
	b.chartsDrawn("why", "traces", "telemetry")
	b.click(`a.why[aria-label*="P4"]`)
	b.shows("#why h2", "Why is P4 slower than P1 on ref2va?")
	b.until(`location.search.includes("why=P4")`)

	b.click("#traces td a")
	b.shows("#timeline", "uncovered communication")
	b.chartsDrawn("timeline")
	b.do(chromedp.SendKeys(chromedp.CSS("#kernels [type=search]"), "NCCL"))
	b.until(`document.querySelectorAll("#kernels tbody tr").length == 1 && location.search.includes("q=NCCL")`)
}
