package handlers_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// slivers has three steps of kernels that are far thinner than a pixel, and a long gap in each.
func slivers() testkit.Files {
	p := &testkit.Profiler{}
	p.Steps(3, func() {
		p.Pause("user_annotation", "tokenise", 20_000)
		for i := range 1000 {
			p.Launch("aten::mm", "sm90_gemm", 12)
			if i%50 == 0 {
				p.Launch("aten::copy_", "__amd_rocclr_copyBuffer", 8)
			}
		}
		p.Launch("record_param_comms", "ncclDevKernel_AllReduce", 3000)
	})
	return testkit.Files{"t.json": p.String()}
}

// countPixels gives the shares of the four colours in the lane that sums up the GPU: the first run of rows that have nothing else.
const countPixels = `(() => {
	const canvas = document.querySelector("#trace-timeline canvas");
	const style = getComputedStyle(canvas);
	const colours = ["compute", "communication", "memory", "host"].map((name) => parseInt(style.getPropertyValue("--" + name).trim().slice(1), 16));
	const left = Math.ceil(100 * devicePixelRatio);
	const counts = [0, 0, 0, 0];
	for (let y = 0; y < canvas.height; y++) {
		const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, 1);
		const row = Array.from({ length: canvas.width }, (_, x) => colours.indexOf((data[4 * x] << 16) | (data[4 * x + 1] << 8) | data[4 * x + 2]));
		if (!row.slice(left).includes(-1)) row.forEach((colour) => colour >= 0 && counts[colour]++);
		else if (counts.some(Boolean)) break;
	}
	const all = counts.reduce((a, b) => a + b);
	const figures = [...document.querySelectorAll("#timeline .figures dd")].slice(1).map((dd) => parseFloat(dd.textContent));
	return JSON.stringify([counts.map((count) => (100 * count) / all), figures]);
})()`

func TestBrowserPaintsWhatTheFiguresSay(t *testing.T) {
	s := newSite(t)
	page := s.URL + "/r/" + s.upload(slivers(), "") + "/traces/0"
	b := newTab(t, page)
	for _, view := range []string{"", "?step=2", "?from=30000&to=40000", "?from=1500&to=1800", "?from=10&to=40"} {
		b.do(chromedp.Navigate(page + view))
		b.until(`document.querySelector("#trace-timeline canvas").style.height`)
		var shares [2][]float64
		require.NoError(t, json.Unmarshal([]byte(b.text(countPixels)), &shares))
		for part, figure := range shares[1] {
			rounding := 0.1
			if figure >= 10 {
				rounding = 0.55 // such figures have no decimals
			}
			require.InDelta(t, figure, shares[0][part], rounding, "part %d of %q", part, view)
		}
	}
}

func TestBrowserMovesAroundTheTimeline(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL+"/r/"+s.upload(slivers(), "")+"/traces/0")
	picture := func(condition string) {
		t.Helper()
		b.until(`((picture) => %s)(JSON.parse(document.getElementById("trace-timeline").dataset.picture))`, condition)
	}
	picture(`!picture.texts.includes("sm90_gemm")`)

	b.click("#gaps td a")
	picture(`picture.texts.includes("in tokenise") && picture.to - picture.from < 70e6 && location.search.includes("from=")`)

	b.run(`[...document.querySelectorAll("#table-operators a")].find((a) => a.textContent == "aten::mm").click()`)
	picture(`picture.texts.includes("sm90_gemm") && picture.lanes.some((lane) => lane.title == "marked")`)
	b.shows("#timeline .figures", "36.0 µs")

	b.run(`document.getElementById("timeline-canvas").focus()`)
	b.do(chromedp.KeyEvent("s"))
	b.shows("#timeline .figures", "72.0 µs")
	b.run("history.back()")
	b.shows("#timeline .figures", "36.0 µs")

	b.choose("#choose-step", "2")
	b.shows("#table-operators", "1,000")
	// A window that is dragged out takes the step's place.
	var box struct{ X, Y float64 }
	b.run(`document.getElementById("timeline-canvas").scrollIntoView()`)
	require.NoError(t, json.Unmarshal([]byte(b.text(`JSON.stringify(document.getElementById("timeline-canvas").getBoundingClientRect())`)), &box))
	b.drag(box.X+300, box.X+500, box.Y+80)
	picture(`picture.to - picture.from < 15e6 && !location.search.includes("step=") && document.getElementById("choose-step").value == ""`)

	b.click("#whole")
	picture(`picture.from == 0 && picture.to == picture.length && !location.search.includes("from=")`)
}

func TestBrowserReadsATraceOnAPhone(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL+"/r/"+s.upload(slivers(), "")+"/traces/0")
	b.do(chromedp.EmulateViewport(390, 800))
	b.until(`getComputedStyle(document.querySelector("#gaps td:nth-child(2)"), "::before").content.includes("At")`)
	for _, table := range []string{"kernels", "operators"} {
		b.until(`document.querySelector(%q).getBoundingClientRect().right < 390`, fmt.Sprintf("#table-%s td.number", table))
	}
	b.until(`document.documentElement.scrollWidth <= 390`)
}

func TestBrowserFindsItsWayAroundAReport(t *testing.T) {
	b := newTab(t, newSite(t).URL)
	b.click("#sample button")
	b.chartsDrawn("why")
	b.until(`document.getElementById("why").getBoundingClientRect().bottom + scrollY < 2 * 800`)
	b.click("#to-stages")
	b.until(`document.querySelector("#section-bar [aria-current]")?.id == "to-stages" && document.getElementById("section-bar").getBoundingClientRect().top == 0`)
}
