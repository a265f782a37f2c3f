package handlers_test

import (
	"fmt"
	"image/png"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
	"stallwatch/internal/upload/catalog"
)

func nightly(p3 float64) testkit.Files {
	files := contention(12)
	files["P3/results.jsonl"] = testkit.Rows("P3_four", "t2v", 0, nil, testkit.Around(p3, 12)...)
	return files
}

func TestNamesTagsAndNotes(t *testing.T) {
	s := newSite(t)
	id, files := s.upload(nightly(13), "&tag=branch=main&tag=a,+b"), nightly(14)
	files["stallwatch.json"] = `{"name": "from the bundle", "tags": {"branch": "dev", "commit": "abc"}}`
	other := s.upload(files, "&tag=branch:fix")
	require.Subset(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/reports/"+other, nil), map[string]any{"name": "from the bundle", "tags": []any{"branch:fix", "commit:abc"}})

	for query, want := range map[string]int{"tag=branch:main&tag=a": 1, "tag=branch": 0, "q=BRANCH": 2, "q=commit:ab": 1, "q=branch:fix+": 1, "q=abc+bundle": 1} {
		require.Len(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/reports?"+query, nil)["reports"], want, query)
	}
	require.Subset(t, s.json(http.StatusOK, http.MethodPatch, "/api/v1/reports/"+id, []byte(`{"name": " new\nname ", "note": "<b>why</b>"}`)),
		map[string]any{"name": "new name", "note": "<b>why</b>", "tags": []any{"a", "b", "branch:main"}})
	require.Contains(t, s.get("/r/"+id), "&lt;b&gt;why")
	require.Contains(t, s.get("/?q=NEW"), id)
	for _, bad := range []string{`{"name": " "}`, `{"title": "x"}`, `{"note": "` + strings.Repeat("x", 4001) + `"}`} {
		s.json(http.StatusBadRequest, http.MethodPatch, "/api/v1/reports/"+id, []byte(bad))
	}
}

func TestAFormWithoutScriptLeavesAloneWhatWasNotEdited(t *testing.T) {
	s := newSite(t)
	id := s.upload(nightly(13), "&name=n")
	s.json(http.StatusOK, http.MethodPatch, "/api/v1/reports/"+id, []byte(`{"note": "saved meanwhile"}`))
	s.form("/r/"+id+"/about", url.Values{"name": {"n"}, "shown_name": {"n"}, "tags": {"new"}, "shown_tags": {""}, "note": {""}, "shown_note": {""}})
	require.Subset(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/reports/"+id, nil), map[string]any{"note": "saved meanwhile", "tags": []any{"new"}})
}

func TestPreview(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(nightly(13), "")
	require.Contains(t, s.get(page+"?baseline=P3"), `<meta property="og:image" content="`+s.URL+page+`.png?baseline=P3_four">`)
	image, err := png.Decode(strings.NewReader(s.get(page + ".png")))
	require.NoError(t, err)
	r, g, b, _ := image.At(5, 300).RGBA()
	require.Equal(t, []uint32{1200, 0xb4, 0x23, 0x1c}, []uint32{uint32(image.Bounds().Dx()), r >> 8, g >> 8, b >> 8})
	require.NotContains(t, s.get(page+".md"), ".png")
}

func TestBrowserComparesTwoReports(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(nightly(13), "&name=before"), s.upload(nightly(11), "&name=after")
	b := newTab(t, s.URL)
	b.click("#pick-" + base)
	b.until(`document.querySelector("#picked button").disabled`)
	b.click("#pick-" + head)
	b.click("#picked button")
	b.shows("#verdict", "P3 on t2v got 15% faster")
	b.until(`location.search == "?base=%s&head=%s"`, base, head)
	b.shows("#contention", "primary → secondary")
	b.chartsDrawn("groups")
	require.Contains(t, s.get("/compare.md?base="+base+"&head="+head), "| P3 on t2v | 13.0 s | 11.0 s | −15.4% faster | −15.9% to −14.9% | +30.0% → +10.0% |")
	b.click("#swap")
	b.shows("#verdict", "18% slower")
	b.chartsDrawn("groups")
	b.choose("#choose-metric", "p95")
	b.shows("#verdict", "p95")
	b.until(`location.search.includes("metric=p95")`)
	b.chartsDrawn("groups")
	s.json(http.StatusBadRequest, http.MethodGet, "/api/v1/compare?base="+base, nil)
}

func TestBrowserFollowsHistoryAndEditsAReport(t *testing.T) {
	s := newSite(t)
	first := s.upload(nightly(13), "&name=monday&tag=nightly")
	s.upload(nightly(12), "&name=untagged")
	s.upload(nightly(11), "&name=tuesday&tag=nightly")
	b := newTab(t, s.URL)
	b.click(".entries a.tag")
	b.until(`document.querySelectorAll(".entries li").length == 2`)
	b.click(`#picked a[href^="/history"]`)
	b.shows("#figures", "13.0 s")
	b.chartsDrawn("history")
	b.choose("#choose-figure", "contention")
	b.shows("#figures table", "1.30×")
	b.until(`location.search.includes("figure=contention") && document.querySelectorAll("#figures tbody tr").length == 2`)
	b.chartsDrawn("history")

	var x, y float64
	_, err := fmt.Sscan(b.text(`{
		const node = document.querySelector("#history [data-option]"), box = node.getBoundingClientRect();
		const [x, y] = echarts.getInstanceByDom(node).convertToPixel({seriesIndex: 0}, JSON.parse(node.dataset.option).series[0].data[0].value);
		(box.x + x) + " " + (box.y + y) }`), &x, &y)
	require.NoError(t, err)
	b.do(chromedp.MouseClickXY(x, y))
	b.until("location.pathname == %q && document.querySelector('#edit')", "/r/"+first)

	b.click("#edit summary")
	b.do(chromedp.SendKeys(chromedp.CSS("#edit textarea"), "after the driver update"))
	b.click("#edit .main-action")
	b.shows("#note", "after the driver update")
}

func TestBrowserOpensAnExportOffline(t *testing.T) {
	s := newSite(t)
	file := testkit.Save(t, "report.html", []byte(s.get("/r/"+s.upload(nightly(13), "")+".html?baseline=P3")))
	s.Close()
	b := newTab(t, "file://"+file)
	b.shows("#verdict", "P1 is 23% faster than P3")
	b.chartsDrawn("why", "ratios", "distributions", "instances", "stages")
	require.Equal(t, "0", b.text(`String(performance.getEntriesByType("resource").length)`))
	b.until(`![...document.querySelectorAll("select, input, a[href^='/']")].some((node) => node.checkVisibility())`)
}

// served has rows, a summary with no whole latency, one with only a mean, and a group that mixes rows with a summary.
func served(ttft float64) testkit.Files {
	return testkit.Files{
		"P1/chat.json": testkit.VLLM(1, 0.5, true), "P3/chat.json": testkit.VLLM(ttft, 0.5, true), "P4/chat.json": testkit.VLLM(2*ttft, 0.5, false),
		"P5/chat.jsonl":          `{"completed": 9, "mean_e2e_latency_ms": 7000, "duration": 20, "server_info": {"api_key": "` + testkit.Secret + `"}}`,
		"P6/instance0/chat.json": testkit.VLLM(3, 1, true), "P6/instance1/chat.json": testkit.VLLM(4, 1, false),
	}
}

func TestEveryOutputOfBenchmarkToolsIsFiniteAndKeepsNoText(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(served(3), ""), s.upload(served(2), "")
	for _, metric := range report.MetricsFor(report.Compared) {
		pair := "?base=" + base + "&head=" + head + "&"
		for _, path := range []string{
			"/r/ID?", "/r/ID?timeline=P6&why=P5&on=chat&", "/r/ID.md?", "/api/v1/reports/ID?", "/r/ID/files/summary.csv?", "/r/ID/files/stage_log_extract.jsonl?",
			"/compare" + pair, "/compare.md" + pair, "/api/v1/compare" + pair, "/history?figure=" + metric.Key + "&",
		} {
			path = strings.Replace(path, "ID", head, 1) + "metric=" + metric.Key
			require.NotRegexp(t, testkit.Secret+`|NaN|\bInf\b`, s.get(path), path)
		}
		s.get("/r/" + head + ".png?metric=" + metric.Key)
	}
	require.Contains(t, s.get("/r/"+head+".md"), "**+133%** primary, summary only")
	plain := s.upload(nightly(13), "&name=plain")
	require.Contains(t, s.json(http.StatusBadRequest, http.MethodGet, "/api/v1/compare?metric=ttft&base="+plain+"&head="+head, nil)["error"], "“plain”, the bundle has no time to first token")
}

func TestBrowserChoosesAMetric(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(served(3), ""), s.upload(served(2), "")
	b := newTab(t, s.URL+"/r/"+head)
	b.choose("#choose-metric", "ttft")
	b.shows("#verdict", "P4 is 300% slower than P1 on chat in time to first token")
	b.until(`location.search == "?metric=ttft"`)
	b.do(chromedp.Navigate(s.URL + "/compare?base=" + base + "&head=" + head))
	b.choose("#choose-metric", "tokens_per_s")
	b.shows("#verdict", "P4 on chat went from 0.231 tok/s to 0.333 tok/s")
	b.chartsDrawn("groups")
	b.click("#swap")
	b.shows("#verdict", "from 0.333 tok/s to 0.231 tok/s")
}

func BenchmarkListOfTenThousand(b *testing.B) {
	s := newIdleSite(b)
	for i := range 10_000 {
		id := fmt.Sprint(i)
		_, err := s.app.DB.Enqueue(b.Context(), catalog.Entry{ID: id, Hash: id, Created: time.Now(), About: catalog.About{Name: "night " + id, Tags: []string{"commit:" + id, "nightly"}}})
		require.NoError(b, err)
	}
	for name, path := range map[string]string{"first page": "/", "last page": "/?page=200", "search": "/?q=NIGHT+17&tag=nightly"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.get(path)
			}
		})
	}
}
