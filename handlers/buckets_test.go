package handlers_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestBrowserChangesBucketsInPlace(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL+"/r/"+s.upload(testkit.Files{"m.csv": "id,duration\na,1\nb,4\nc,10\nd,10\n"}, ""))
	b.chartsDrawn("buckets")
	b.shows("#loader", "bucket_duration_bins: [3.999999, 8, 16, 32]")

	b.run(`window.samePage = true;
		window.chartHeight = () => document.querySelector("#buckets .chart").clientHeight;
		document.addEventListener("page:updated", () => (window.heightAtSwap = chartHeight()))`)
	b.do(chromedp.SendKeys(chromedp.CSS("#set-buckets"), "0,5,20\r"))
	b.shows("#buckets table", "5-20s")
	b.shows("#loader", "duration_bins=[5]")
	b.until(`window.samePage && location.search == "?buckets=0%%2C5%%2C20"`)
	b.click("#use-edges")
	b.shows("#buckets table", "4.02-10.02s")
	b.chartsDrawn("buckets")
	require.Equal(t, "0", b.text("String(chartHeight() - heightAtSwap)"), "the page jumps when its chart is drawn")

	b.choose("#set-gpu_mem_gb", "lots")
	b.shows("#buckets .problem", "number of gigabytes")
	b.expectError("400")
}
