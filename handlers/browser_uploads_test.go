package handlers_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func (b *tab) pick(paths ...string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#pick-file"), paths))
}

func TestBrowserNamesAnUploadAndEditsItWhileItWaits(t *testing.T) {
	s := newIdleSite(t)
	file := testkit.Save(t, "night.tar", nightly(13).Tar(t))
	b := newTab(t, s.URL)
	b.typeIn("#upload-name", "Monday")
	b.typeIn("#upload-tags", "nightly, branch=main")
	b.pick(file)
	b.shows("#unready h1", "Monday")
	b.click("#edit summary")
	b.typeIn("#edit-tags", ", slow")
	b.click("#save")
	b.shows("#tags", "slow")
	b.typeIn("#edit-note", "typed while")
	s.work()
	b.shows("#verdict", "30% slower")
	require.Equal(t, "typed while", b.value("#edit-note"))

	b.do(chromedp.Navigate(s.URL))
	b.typeIn("#upload-tags", "again")
	b.pick(file)
	b.shows("#known", "The same bytes were uploaded")
	b.until(`[...document.querySelectorAll("#tags .tag")].map((tag) => tag.textContent).join() == "again,branch:main,nightly,slow"`)
}

func TestBrowserMakesTwoReportsOfTwoArchives(t *testing.T) {
	s := newIdleSite(t)
	b := newTab(t, s.URL)
	b.pick(testkit.Save(t, "before.tar", nightly(13).Tar(t)), testkit.Save(t, "after.zip", nightly(11).Zip(t)))
	b.shows("#upload-done", "before, after. Compare the two")
	b.until(`document.querySelectorAll(".entries li").length == 2`)
	b.click(`#upload-done a[href^="/compare"]`)
	b.shows("main", "Waiting for earlier uploads")
	s.work()
	b.shows("#verdict", "P3 on t2v got 15% faster")
}

func TestBrowserKeepsATickThroughANewPage(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(nightly(13), "&name=before"), s.upload(nightly(11), "&name=after")
	b := newTab(t, s.URL)
	b.click("#pick-" + base)
	b.do(chromedp.Navigate(s.URL + "/?q=after"))
	b.shows("#clear-picked", "Untick 1")
	b.click("#pick-" + head)
	b.click("#compare-picked")
	b.shows("#verdict", "15% faster")
}

func TestBrowserMakesTheFirstTokenAndSharesAView(t *testing.T) {
	s := newSite(t)
	id := s.upload(nightly(13), "")
	b := newTab(t, s.URL)
	b.click(`nav a[href="/tokens"]`)
	b.until(`document.querySelector("#name")`)
	b.typeIn("#name", "first")
	b.click("#make")
	b.shows(".secret", "The token of first")
	require.Equal(t, http.StatusUnauthorized, s.call(http.MethodGet, "/api/v1/reports", nil).status)

	b.do(chromedp.Navigate(s.URL + "/r/" + id + "?metric=p95"))
	b.shows("#caller", "first (admin)")
	b.click("#open-share")
	b.click("#share-month")
	b.until(`document.querySelector("#share-back")`)
	require.NotContains(t, s.get(b.text("location.pathname")), "share-back")
	b.click("#share-back")
	b.until(`location.pathname + location.search == "/r/%s?metric=p95"`, id)
	b.click(`nav a[href="/shares"]`)
	b.until(`document.querySelector("#shares [data-copy]").dataset.copy.endsWith("?metric=p95")`)
}
