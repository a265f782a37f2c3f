package handlers_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
)

// All of these run with the latency of a network, so that a reply comes while its reader is doing the next thing.

func TestBrowserAReplyLeavesTheFieldThatIsBeingTyped(t *testing.T) {
	s := newSite(t)
	b := newNetwork(s).open(t, "/r/"+s.upload(manifest, ""))
	b.typeIn("#set-buckets", "0,5,20\t1")
	b.shows("#buckets table", "5-20s")
	b.do(chromedp.KeyEvent("41\t6"))
	b.until(`location.search.includes("gpu_mem_gb=141")`)
	b.do(chromedp.KeyEvent("00\r"))
	b.until(`location.search == "?buckets=0%%2C5%%2C20&budget_s=600&gpu_mem_gb=141"`)
	require.Equal(t, "0,5,20 141 600", b.value("#set-buckets")+" "+b.value("#set-gpu_mem_gb")+" "+b.text("document.activeElement.value"))

	b.run("history.back()")
	b.shows("#buckets table", "For 320 s")
	require.Empty(t, b.value("#set-budget_s"))
}

func TestBrowserCopiesWhatTheFieldsSay(t *testing.T) {
	s := newSite(t)
	b := newNetwork(s).open(t, "/r/"+s.upload(manifest, ""))
	b.run(`window.copied = []; navigator.clipboard.writeText = async (text) => copied.push(text)`)
	b.typeIn("#set-buckets", "0,5,20")
	b.click("#loader [data-copy]")
	b.until("copied.length")
	require.Contains(t, b.text("copied[0]"), "bucket_duration_bins: [5, 20]")

	b.typeIn("#set-gpu_mem_gb", "lots")
	b.click("#loader [data-copy]")
	b.shows("#flash", "Nothing was copied")
	b.expectError("400")
	b.until(`copied.length == 1 && document.querySelector("#set-gpu_mem_gb").ariaInvalid`)
	b.shows("#buckets .problem", "number of gigabytes")

	// The other fields still work, and the mark goes when its field is corrected.
	b.typeIn("#set-budget_s", "600\r")
	b.shows("#buckets table", "For 600 s")
	require.Equal(t, "lots", b.value("#set-gpu_mem_gb[aria-invalid]"))
	b.typeIn("#set-gpu_mem_gb", strings.Repeat(kb.Backspace, 4)+"40\r")
	b.until(`location.search.includes("gpu_mem_gb=40") && !document.querySelector(".problem, [aria-invalid]")`)
}

func TestBrowserKeepsANoteAndAViewApart(t *testing.T) {
	s := newSite(t)
	files := contention(12)
	files["P1/trace.json"] = testkit.Profile(8, 1, 0, 1)
	id := s.upload(files, "")
	b := newNetwork(s).open(t, "/r/"+id)
	b.click("#edit summary")
	b.typeIn("#edit-note", "unsaved")
	b.choose("#choose-baseline", "P3_four")
	b.shows("#verdict", "faster than P3")
	b.click("#sort-mean")
	const inView = `location.search == "?baseline=P3_four&sort=mean" && document.querySelector("#choose-baseline").value == "P3_four"`
	b.until(inView)
	require.Equal(t, "unsaved", b.value("#edit details[open] #edit-note"))

	s.json(http.StatusOK, http.MethodPatch, "/api/v1/reports/"+id, []byte(`{"tags": ["meanwhile"]}`))
	b.click("#save")
	b.shows("#note", "unsaved")
	b.shows("#tags", "meanwhile")
	b.until("samePage && " + inView)

	b.click("#traces td a")
	b.until(`document.querySelector("#back")`)
	b.typeIn("#search", "nccl")
	b.until(`location.search.includes("q=nccl")`)
	b.click("#back")
	b.until(inView)
}

func TestBrowserAComparisonSaysThatASideIsGone(t *testing.T) {
	s := newSite(t)
	base := s.upload(nightly(13), "")
	b := newNetwork(s).open(t, "/compare?base="+base+"&head="+s.upload(nightly(11), ""))
	s.call(http.MethodDelete, "/api/v1/reports/"+base, nil)
	b.choose("#choose-metric", "p95")
	b.shows("#notice-update", "no such report")
	b.expectError("404")
	require.Empty(t, b.value("#choose-metric"))
	require.NotContains(t, b.text(`location.search + document.querySelector("#verdict").innerText`), "p95")
}

func TestBrowserTheListKeepsASearchAndForgetsWhatWasDeleted(t *testing.T) {
	s := newIdleSite(t)
	for i, name := range []string{"monday", "tuesday"} {
		s.json(http.StatusAccepted, http.MethodPost, "/api/v1/reports?name="+name, contention(5+i).Tar(t))
	}
	b := newNetwork(s).open(t, "/")
	// The search starts while a refresh is on its way.
	b.run(`document.addEventListener("htmx:beforeSend", () => (window.isRefreshing = true), {once: true})`)
	b.until("window.isRefreshing")
	b.typeIn("#search", "mon")
	b.until(`location.search == "?q=mon"`)
	s.work()
	b.shows(".entries", "slower")
	b.until(`document.querySelectorAll(".entries li").length == 1 && document.activeElement.value == "mon"`)

	b.click(".entries a")
	b.shows("#title", "monday")
	b.mayFail.Store(true)
	b.run(`window.confirm = () => true; document.querySelector("#delete-report").click()`)
	b.shows(".entries", "tuesday")
	b.run("history.back()")
	b.shows("#problem", "no such report")
	b.run("history.back()")
	b.shows("#entries", "No report matches")
}

func TestBrowserADoubleClickMakesOneTokenAndOneLink(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(contention(5), "")
	admin := s.token("ada", auth.Admin)
	b := newNetwork(s).open(t, "/tokens")
	b.signIn(admin)
	b.typeIn("#name", "nightly")
	b.click("#make")
	b.click("#make")
	b.shows(".secret", auth.TokenPrefix)
	secret := b.text(`document.querySelector(".secret pre").innerText`)
	s.json(http.StatusOK, http.MethodGet, "/api/v1/reports", nil, bearer(secret)...)
	require.Empty(t, b.value("#name"))

	// Neither a refusal nor a second token takes the secret away.
	b.typeIn("#name", "nightly\r")
	b.until(`document.querySelector("#name[aria-invalid]")`)
	b.expectError("400")
	b.typeIn("#name", "2\r")
	b.shows("#tokens", "nightly2")
	b.shows("main", secret)

	b.run("location.assign(%q)", page)
	b.until(`document.querySelector("#open-share")`)
	b.click("#open-share")
	// One more click falls between the reply and the next page.
	b.run(`addEventListener("htmx:afterRequest", () => setTimeout(() => document.querySelector("#share-month").click()))`)
	b.click("#share-month")
	b.click("#share-month")
	b.shows("#share-note", "until")
	require.Len(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/shares", nil, bearer(admin)...)["shares"], 1)
}

func TestBrowserALiveRunKeepsFocusPlaceAndSelection(t *testing.T) {
	s := newIdleSite(t)
	var ahead atomic.Int64
	s.app.Runs.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	s.train("r", 0, 30, 0.02)
	b := newNetwork(s).open(t, "/runs/r")
	b.typeIn("#from", kb.End+kb.Backspace+kb.Backspace+"7")
	b.run(`document.querySelector("#phases h2 a").focus(); document.querySelector("#phases").scrollIntoView({block: "center"});
		window.place = () => String(Math.round(document.querySelector("#phases").getBoundingClientRect().top))`)
	before := b.text("place()")
	s.train("r", 30, 300, 0.4)
	b.shows("#findings", "wait for rank 1")
	require.Equal(t, before, b.text("place()"))
	require.Equal(t, "#phases 7 29", b.text("document.activeElement.hash")+" "+b.value("#from")+" "+b.value("#to"))

	// The selection covers the status, which changes all the same.
	b.run(`getSelection().setBaseAndExtent(document.querySelector("h1"), 0, document.querySelector("#verdict .figures"), 3);
		window.stepsKept = () => document.querySelector("#verdict .figures > :nth-child(3) dd").innerText`)
	s.train("r", 330, 70, 0.4)
	ahead.Store(int64(time.Hour))
	b.shows("#status", "silent")
	b.shows("#notice-selection", "out of date")
	b.shows("#phases table", "400")
	b.until(`stepsKept() == "330" && String(getSelection()).includes("330")`)
	b.run("getSelection().removeAllRanges()")
	b.until(`stepsKept() == "400" && !document.querySelector("#notice-selection")`)
}

func TestBrowserTheRunsOnOfferFollowTheList(t *testing.T) {
	s := newIdleSite(t)
	for _, name := range []string{"old", "middle", "new"} {
		s.post(name, nil)
	}
	b := newNetwork(s).open(t, "/runs")
	offered := func(names string) {
		b.until(`[...document.querySelectorAll("#choose-head option")].map((option) => option.value).join(" ") == %q`, names)
	}
	pair := func() string { return b.value("#choose-base") + " " + b.value("#choose-head") }
	s.post("newest", nil)
	offered("newest new middle old")
	require.Equal(t, "middle new", pair())

	b.choose("#choose-base", "old")
	b.typeIn("#search", "new")
	b.until(`document.querySelectorAll("#entries tbody tr").length == 2`)
	require.Equal(t, "old new", pair())

	s.call(http.MethodDelete, "/api/v1/runs/old", nil)
	offered("newest new middle")
	b.until(`document.querySelector("#compare-runs").disabled`)
	require.Contains(t, b.text(`document.querySelector("#choose-base").selectedOptions[0].text`), "Deleted: old")
}

func TestBrowserComparesReportsFromTwoSearches(t *testing.T) {
	s := newSite(t)
	monday, tuesday := s.upload(nightly(13), "&name=monday"), s.upload(nightly(11), "&name=tuesday")
	b := newNetwork(s).open(t, "/")
	b.click("#pick-" + monday)
	b.typeIn("#search", "tue")
	b.shows("#clear-picked", "Untick 1")
	b.click("#pick-" + tuesday)
	b.click("#compare-picked")
	b.until(`location.search == "?base=%s&head=%s"`, monday, tuesday)
}
