package handlers_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestBrowserUploadChangeBaselineAndGoBack(t *testing.T) {
	s := newIdleSite(t)
	b := newTab(t, s.URL)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#pick-file"), []string{testkit.Save(t, "night.tar", contention(12).Tar(t))}))
	b.shows("main", "Waiting for earlier uploads")
	s.work()
	b.shows("#verdict", "P3 is 34% slower than P1")
	b.chartsDrawn("ratios", "distributions", "tradeoff", "instances", "stages")

	b.run("window.samePage = true")
	b.choose("#choose-baseline", "P3_four")
	b.shows("#verdict", "P1 is 25% faster than P3")
	b.until(`window.samePage && location.search == "?baseline=P3_four"`)
	b.chartsDrawn("ratios")
	b.click("#sort-mean")
	b.until(`window.samePage && location.search == "?baseline=P3_four&sort=mean"`)
	b.choose("#choose-timeline", "P3_four")
	b.until(`location.search == "?baseline=P3_four&sort=mean&timeline=P3_four"`)

	b.run("history.go(-3)")
	b.shows("#verdict", "P3 is 34% slower than P1")
	b.until(`location.search == "" && document.querySelector("#choose-baseline").value == ""`)
	b.chartsDrawn("ratios")
}

func TestBrowserDropAFolder(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL)
	files := testkit.Files{"run/out.mp4": "video", "run/weights/model.safetensors": "weights"}
	for name, content := range contention(12) {
		files["run/"+strings.Repeat("é", 60)+"/"+name] = content
	}
	drag := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{filepath.Join(files.Folder(t), "run")}, DragOperationsMask: 1}
	for _, kind := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: 600, Y: 150, Data: drag})
		require.NoError(t, err)
	}
	b.shows("#verdict", "P3 is 34% slower than P1")
	b.shows("h1", "run")
	b.shows("#files", "3 files")
}

func TestBrowserCopiesOverPlainHTTP(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL)
	b.click("#sample button")
	b.shows("#title h1", "generated data")
	b.choose("#choose-scenario", "ref2va")
	b.until(`location.search == "?scenario=ref2va"`)

	// A page served over plain HTTP to another host has no navigator.clipboard.
	b.run(`Object.defineProperty(navigator, "clipboard", {value: undefined}); location.hash = "groups";
		window.addEventListener("copy", (event) => { window.copied = event.clipboardData.getData("text/plain") })`)
	b.click("#copy-link")
	b.shows("#flash", "only on this machine")
	b.until("window.copied == location.href")
	b.click("#copy-markdown")
	b.until(`window.copied.startsWith("**")`)
	require.Equal(t, s.get(b.text(`location.pathname + ".md" + location.search`)), b.text("window.copied"))
}

func TestBrowserShowsErrorsWhereTheyHappen(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#pick-file"), []string{testkit.Save(t, "nothing.tar", nil)}))
	b.shows("#upload .problem", "nothing.tar was not uploaded. The upload is empty.")
	b.expectError("422")

	b.do(chromedp.SetUploadFiles(chromedp.CSS("#pick-file"), []string{testkit.Save(t, "cut.tar", contention(12).Tar(t)[:1500])}))
	b.shows("[role=alert]", "cut short")

	id := s.upload(contention(12), "")
	b.do(chromedp.Navigate(s.URL + "/r/" + id))
	s.call(http.MethodDelete, "/api/v1/reports/"+id, nil)
	b.choose("#choose-baseline", "P3_four")
	b.shows("#flash", "no such report")
	b.expectError("404")
	b.until(`location.search == "" && document.querySelector("#verdict")`)
}

func TestBrowserTellsAChartsRowsApartOnAPhone(t *testing.T) {
	b := newTab(t, newSite(t).URL)
	b.do(chromedp.EmulateViewport(390, 800))
	b.click("#sample button")
	b.chartsDrawn("ratios")
	b.run(`window.label = echarts.getInstanceByDom(document.querySelector("#ratios .chart")).getOption().yAxis[0].axisLabel.formatter`)
	require.Equal(t, "P3", b.text(`label("P3")`))
	require.Regexp(t, `^P3 · .+\n….+ 16$`, b.text(`label("P3 · long prompts and short answers at concurrency 16")`))
}
