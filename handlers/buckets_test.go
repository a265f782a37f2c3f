package handlers_test

import (
	"maps"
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
	b.shows("#loader", "bins = [5, 20]")
	b.until(`window.samePage && location.search == "?buckets=0%%2C5%%2C20"`)
	b.click("#use-edges")
	b.shows("#buckets table", "4.02-10.02s")
	b.chartsDrawn("buckets")
	require.Equal(t, "0", b.text("String(chartHeight() - heightAtSwap)"), "the page jumps when its chart is drawn")

	b.choose("#set-gpu_mem_gb", "lots")
	b.shows("#buckets .problem", "number of gigabytes")
	b.expectError("400")
}

func TestBrowserChoosesTheColumnOfDurations(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL)
	b.pick(testkit.Save(t, "clips.csv", []byte("id,clip <len>\na,3\nb,5\n")))
	b.shows("#column", "Which column")
	b.choose("#duration-column", "clip <len>")
	b.click("#read-again")
	b.shows("#buckets", "2 rows of clips.csv, by clip <len>")
}

func TestEveryOutputFollowsTheChosenManifest(t *testing.T) {
	s := newSite(t)
	manifests := testkit.Files{"dev.csv": "id,duration\na,1\n", "train.csv": "id,duration\na,9\nb,9\nc,9\n"}
	page := "/r/" + s.upload(manifests, "")
	const view = "?manifest=train.csv&budget_s=+32+&buckets=0,+16+"
	require.Contains(t, s.get(page+view), `href="`+page+`/files/nemo_buckets.yaml?buckets=0%2C+16+&amp;budget_s=+32+&amp;manifest=train.csv"`)
	require.Contains(t, s.get(page+".md"+view), "an epoch of train.csv takes 2 steps")
	require.Contains(t, s.get(page+"/files/bucket_batchsize_table.json"+view), `"count": 3`)
	require.Contains(t, s.get(page+"/files/nemo_buckets.yaml"+view), "bucket_batch_size: [2]")

	maps.Copy(manifests, contention(3))
	require.Regexp(t, `(?s)<details>.*\| 0-16s \| 3 \|.*bucket_batch_size`, s.get("/r/"+s.upload(manifests, "")+".md"+view))
}
