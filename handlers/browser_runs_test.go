package handlers_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBrowserARunUpdatesWithoutLosingZoom(t *testing.T) {
	s := newIdleSite(t)
	s.post("r", nil)
	b := newTab(t, s.URL+"/runs/r")
	b.shows("#verdict", "Nothing has been timed")
	b.run(`window.samePage = true;
		window.heights = () => [...document.querySelectorAll(".chart")].map((node) => node.clientHeight).join(" ");
		document.addEventListener("page:updated", () => document.querySelector("#findings")?.innerText.includes("rank 1") && (window.heightsAtSwap ??= heights()))`)
	s.train("r", 0, 100, 0.4)
	b.shows("#findings", "wait for rank 1")
	b.chartsDrawn("breakdown", "attempts", "steps", "phases-over-steps", "ranks", "metrics", "gpu-power-w")
	require.Equal(t, b.text("heightsAtSwap"), b.text("heights()"), "the page jumps when its charts are drawn")

	const helpers = `window.chart = (id) => echarts.getInstanceByDom(document.querySelector("#" + id + " .chart"));
		window.range = (id) => ((z) => Math.round(z.startValue) + "-" + Math.round(z.endValue))(chart(id).getOption().dataZoom[0]);`
	b.run(helpers + `chart("steps").dispatchAction({type: "dataZoom", startValue: 20, endValue: 40});
		chart("phases-over-steps").dispatchAction({type: "legendUnSelect", name: "forward"});
		document.querySelector("#breakdown details").open = true; document.querySelector("#steps").scrollIntoView({block: "center"});
		window.place = () => Math.round(document.querySelector("#steps").getBoundingClientRect().top); window.placeBefore = place()`)
	b.until(`range("phases-over-steps") == "20-40" && new URLSearchParams(location.search).get("steps") == "20,40"`)
	const hasTooltip = `chart("steps").getZr().storage.getDisplayList(true).some((shape) => /^step \d+/.test(shape.style?.text))`
	b.run(`chart("steps").dispatchAction({type: "showTip", x: 200, y: 100})`)
	b.until(hasTooltip)

	s.train("r", 100, 100, 0.4)
	b.until(`chart("steps").getOption().series[0].data.length == 200 && chart("phases-over-steps").getOption().series[0].data.length == 200`)
	require.Equal(t, "20-40 20-40 false true true true", b.text(`[range("steps"), range("phases-over-steps"), chart("phases-over-steps").getOption().legend[0].selected.forward,
		document.querySelector("#breakdown details").open, place() == placeBefore, window.samePage].join(" ")`))
	b.until(hasTooltip)
	require.Contains(t, b.text(`document.querySelector("#copy-markdown").dataset.copy`), "200 steps")

	b.run("location.reload()")
	b.until("!window.samePage")
	b.chartsDrawn("steps")
	b.run(helpers)
	require.Equal(t, "20-40", b.text(`range("steps")`))
}

func TestBrowserCompareTwoRunsAndDeleteOne(t *testing.T) {
	s := newIdleSite(t)
	s.train("before", 0, 30, 0.02)
	s.train("after", 0, 30, 0.02)
	s.train("after", 60, 30, 0.02)
	s.post("newest", nil)
	b := newTab(t, s.URL+"/runs?head=after")
	b.until(`document.querySelector("#choose-base").value == "newest"`)
	b.run(`const q = document.querySelector("[name=q]"); q.value = "bef"; q.dispatchEvent(new Event("input", {bubbles: true}))`)
	b.until(`document.querySelectorAll("#entries tbody tr").length == 1`)
	b.choose("#choose-base", "before")
	b.click("#compare-runs")
	b.shows("#verdict", "Slower: 50% more time per token, mostly in idle time.")
	b.shows("h1", "after against before")
	b.chartsDrawn("causes")
	b.click("#swap")
	b.shows("#verdict", "Faster: 33% less")
	b.click("h1 a")
	b.until(`location.pathname == "/runs/before"`)
	// A refresh falls due between the deletion and the next page.
	b.run(`const button = document.querySelector("#delete-run");
		window.addEventListener("htmx:afterRequest", () => {
			document.addEventListener("htmx:beforeSend", () => (sessionStorage.askedForTheDeleted = true));
			dispatchEvent(new Event("online"));
		});
		window.confirm = () => true;
		button.click()`)
	b.until(`location.pathname == "/runs" && document.querySelectorAll("#entries tbody tr").length == 2`)
	require.Empty(t, b.text(`sessionStorage.askedForTheDeleted ?? ""`))
}
