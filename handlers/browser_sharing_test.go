package handlers_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/fixture"
)

// beforeAndAfter uploads two reports, of which the second has a faster P3, and a third with no tag.
func beforeAndAfter(s *site) (base, head string) {
	faster := contention(12)
	faster["P3/results.jsonl"] = fixture.Rows("P3_four", "t2v", 0, nil, fixture.Around(10.72, 12)...)
	base, head = s.upload(contention(12), "&name=before&tag=main"), s.upload(faster, "&name=after&tag=main")
	s.upload(contention(4), "&name=other")
	return base, head
}

func TestBrowserCompareTwoTickedReports(t *testing.T) {
	s := newSite(t)
	base, head := beforeAndAfter(s)
	b := newTab(t, s.URL)
	b.click("#pick-" + head)
	b.until(`document.querySelector("#picked button").disabled`)
	b.click("#pick-" + base)
	b.click("#picked button")
	b.shows("#verdict", "20% faster")
	b.until(`location.search == "?base=%s&head=%s"`, base, head)
	b.chartsDrawn("groups")

	b.choose("#choose-metric", "p95")
	b.shows("#verdict", "p95")
	b.until(`location.search.includes("metric=p95")`)
	b.chartsDrawn("groups")
}

func TestBrowserAPointOfAHistoryOpensItsReport(t *testing.T) {
	s := newSite(t)
	base, _ := beforeAndAfter(s)
	b := newTab(t, s.URL+"/?tag=main")
	b.click(`#picked a[href^="/history"]`)
	b.shows("#history", "13.4 s")
	b.choose("#choose-figure", "contention")
	b.shows("#history", "1.07×")
	b.chartsDrawn("history")
	require.Equal(t, "2", b.text(`String(document.querySelectorAll("#history tbody tr").length)`))

	point, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](`{
		const node = document.querySelector("#history [data-option]"), chart = echarts.getInstanceByDom(node), box = node.getBoundingClientRect();
		const [x, y] = chart.convertToPixel("grid", chart.getOption().series[0].data[0].value);
		[box.x + x, box.y + y]
	}`))
	require.NoError(t, err)
	b.do(chromedp.MouseClickXY(point[0], point[1]))
	b.until(`location.pathname == "/r/%s"`, base)
}

func TestBrowserTheExportOpensOffline(t *testing.T) {
	s := newSite(t)
	file := fixture.Save(t, "report.html", []byte(s.get("/r/"+s.upload(contention(12), "")+".html?baseline=P3")))
	s.Close()
	b := newTab(t, "file://"+file)
	b.shows("#verdict", "P1 is 25% faster than P3")
	b.chartsDrawn("ratios", "distributions", "instances", "stages")
	require.Equal(t, "0", b.text(`String(performance.getEntriesByType("resource").length)`))
}
