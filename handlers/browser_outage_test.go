package handlers_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
)

var manifest = testkit.Files{"m.csv": "id,duration\na,1\nb,4\nc,10\nd,10\n"}

func TestBrowserAFailedChoiceAgreesWithTheFiguresAndIsTriedAgain(t *testing.T) {
	s := newSite(t)
	base, head := s.upload(nightly(13), ""), s.upload(nightly(11), "")
	for name, page := range map[string]struct{ path, control, figures string }{
		"report":     {"/r/" + head, "#choose-metric", "#verdict"},
		"comparison": {"/compare?base=" + base + "&head=" + head, "#choose-metric", "#verdict"},
		"history":    {"/history", "#choose-figure", "#history h2"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(s)
			b := n.open(t, page.path)
			state := func() string {
				return b.value(page.control) + b.text(`location.search + document.querySelector("`+page.figures+`").innerText`)
			}
			first := b.value(page.control)
			n.outages(b, func(restore func()) {
				before := state()
				b.choose(page.control, "p95")
				b.shows("#notice-update", "cannot be reached")
				require.Equal(t, before, state())

				restore()
				b.shows(page.figures, "p95")
				b.until(`samePage && location.search.includes("=p95") && !document.querySelector("#notice-update")`)
				require.Equal(t, "p95", b.value(page.control))
				b.choose(page.control, first)
				b.until(`!location.search.includes("p95")`)
			})
		})
	}
}

func TestBrowserFailedTypingIsKeptAndMarked(t *testing.T) {
	s := newSite(t)
	buckets := s.upload(manifest, "&name=manifest")
	traced := s.upload(testkit.Files{"trace.json": testkit.Profile(8, 1, 0, 1)}, "&name=traced")
	s.post("first", nil)
	s.post("second", nil)
	for name, page := range map[string]struct{ path, field, typed, rows string }{
		"buckets": {"/r/" + buckets, "#set-buckets", "0,20", "#buckets tbody tr"},
		"kernels": {"/r/" + traced + "/traces/0", "#search", "nccl", "#kernels tbody tr"},
		"reports": {"/", "#search", "traced", ".entries li"},
		"runs":    {"/runs", "#search", "first", "#entries tbody tr"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(s)
			b := n.open(t, page.path)
			rows := `document.querySelectorAll("` + page.rows + `").length`
			all := b.text("String(" + rows + ")")
			require.NotEqual(t, "1", all)
			n.outages(b, func(restore func()) {
				b.typeIn(page.field, page.typed+kb.Enter)
				b.shows(".problem", "not applied yet")
				b.until(`%s == %s && document.querySelector("%s[aria-invalid]")`, rows, all, page.field)

				restore()
				b.until(`samePage && %s == 1 && !document.querySelector(".problem, [aria-invalid], #notice-update")`, rows)
				require.Equal(t, page.typed, b.text("document.activeElement.value"))
				b.typeIn(page.field, strings.Repeat(kb.Backspace, len(page.typed))+kb.Enter)
				b.until("%s == %s", rows, all)
			})
		})
	}
}

func TestBrowserALivePageSaysThatItIsStaleAndCarriesOn(t *testing.T) {
	s := newIdleSite(t)
	s.train("r", 0, 10, 0.02)
	steps := 10
	for path, shows := range map[string]string{"/runs/r": "#verdict", "/runs": "#entries"} {
		n := newNetwork(s)
		b := n.open(t, path)
		n.outages(b, func(restore func()) {
			b.shows("#notice-update", "This page is from")
			b.shows(shows, strconv.Itoa(steps))
			s.train("r", steps, 101, 0.02)
			steps += 101

			restore()
			b.shows(shows, strconv.Itoa(steps))
			b.until(`samePage && !document.querySelector("#notice-update")`)
		})
	}
}

func TestBrowserWaitsForAReportThroughOutages(t *testing.T) {
	s := newIdleSite(t)
	id := s.json(http.StatusAccepted, http.MethodPost, "/api/v1/reports", contention(12).Tar(t))["id"].(string)
	var tabs []*tab
	for _, path := range []string{"/r/" + id, "/"} {
		n := newNetwork(s)
		b := n.open(t, path)
		n.outages(b, func(restore func()) {
			b.shows("#notice-update", "cannot be reached")
			restore()
			b.until(`!document.querySelector("#notice-update")`)
		})
		tabs = append(tabs, b)
	}
	s.work()
	for _, b := range tabs {
		b.shows("main", "P3 is 34% slower than P1")
		b.until("samePage")
	}
	tabs[0].chartsDrawn("ratios")
}

func TestBrowserAFailedFormKeepsWhatWasTyped(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(contention(5), "")
	n := newNetwork(s)
	b := n.open(t, page)
	b.click("#edit summary")
	note := ""
	n.outages(b, func(restore func()) {
		note += "driver "
		b.typeIn("#edit-note", "driver ")
		b.click("#save")
		b.shows("#about .problem", "cannot be reached")
		require.Equal(t, note, b.value("#edit-note"))

		restore()
		b.click("#save")
		b.until(`samePage && document.querySelector("#note").innerText == %q && !document.querySelector(".problem")`, strings.TrimSpace(note))
		b.typeIn("#edit-note", " ") // saving trimmed it
	})
}

func TestBrowserAFailedRevocationLeavesItsEntry(t *testing.T) {
	s := newSite(t)
	id := s.upload(contention(5), "")
	admin := s.token("ada", auth.Admin)
	for _, name := range []string{"a", "b"} {
		s.token(name, auth.Reader)
		s.json(http.StatusCreated, http.MethodPost, "/api/v1/reports/"+id+"/shares", nil, bearer(admin)...)
	}
	for _, path := range []string{"/tokens", "/shares"} {
		n := newNetwork(s)
		b := n.open(t, path)
		b.signIn(admin)
		b.run(`window.confirm = () => true; window.entries = () => document.querySelectorAll(".entries li").length; window.left = entries()`)
		n.outages(b, func(restore func()) {
			const revoke = `.entries button.danger:not([aria-label$="of ada"])`
			b.click(revoke)
			b.shows(".entries .problem", "cannot be reached")
			b.until("entries() == left")

			restore()
			b.click(revoke)
			b.until(`entries() == left - 1 && !document.querySelector(".problem")`)
			b.run("left--")
		})
	}
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.typeIn("#token", token+kb.Enter)
	b.until(`document.querySelector("#caller")`)
}

func TestBrowserAnEndedSignInKeepsWhatWasTyped(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(contention(5), "")
	token := s.token("ada", auth.Writer)
	b := newNetwork(s).open(t, page)
	b.mayFail.Store(true)
	b.signIn(token)
	post := func(path, body string) {
		b.text(`fetch("` + path + `", {method: "POST", body: new URLSearchParams("` + body + `")}).then(() => "")`)
	}
	asksToSignIn := func(within string) {
		b.shows(within+" .problem", "not signed in")
		b.until(`document.querySelector('%s .problem a[href^="/signin"][target=_blank]') && !document.body.innerText.includes("Bearer:")`, within)
		require.NotContains(t, b.text(`document.querySelector("`+within+`").innerText`), "Authorization")
	}

	b.click("#edit summary")
	b.typeIn("#edit-note", "after the driver update")
	post("/signout", "")
	b.click("#save")
	asksToSignIn("#about")
	b.click("#open-share")
	b.click("#share-month")
	asksToSignIn("#share")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.choose("#choose-baseline", "P3_four")
	b.shows("#notice-update", "Sign in")

	post("/signin", "token="+token)
	b.shows("#verdict", "faster than P3")
	b.click("#save")
	b.shows("#note", "after the driver update")

	b.click(`.top a[href="/"]`)
	b.until(`document.querySelector("#upload")`)
	post("/signout", "")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#pick-file"), []string{testkit.Save(t, "night.tar", contention(12).Tar(t))}))
	asksToSignIn("#upload")
	post("/signin", "token="+token)
	b.click("#upload-again")
	b.shows("#verdict", "34% slower")
}

func TestBrowserALinkKeepsAChangeThatIsWaiting(t *testing.T) {
	s := newSite(t)
	n := newNetwork(s)
	b := n.open(t, "/r/"+s.upload(manifest, ""))
	b.mayFail.Store(true)
	n.isBadGateway.Store(true)
	b.typeIn("#set-budget_s", "55\r")
	b.shows(".problem", "not applied yet")
	b.click("#use-edges")
	n.isBadGateway.Store(false)
	b.shows("#buckets table", "For 55 s")
	b.shows("#buckets table", "4.02-10.02s")
	b.until(`document.activeElement.id == "buckets"`)
}

func TestBrowserAFailedDownloadLeavesThePage(t *testing.T) {
	s := newIdleSite(t)
	s.train("r", 0, 30, 0.02)
	n := newNetwork(s)
	b := n.open(t, "/runs/r")
	b.run(`HTMLAnchorElement.prototype.click = async function () { window.saved = this.download + " " + size }`)
	b.run(`const create = URL.createObjectURL; URL.createObjectURL = (blob) => { window.size = blob.size > 100; return create(blob) }`)
	n.outages(b, func(restore func()) {
		b.run("window.saved = null")
		b.click("#phases a[download]")
		b.shows("#phases .problem", "Nothing was downloaded")
		restore()
		b.click("#phases a[download]")
		b.until(`saved == "phases.csv true" && !document.querySelector(".problem")`)
	})
	b.typeIn("#from", kb.End+"0")
	b.click("#trace-range button")
	b.shows("#trace .problem", "cannot come before the first")
	b.until(`samePage && document.querySelector("#to").ariaInvalid`)
	b.typeIn("#from", kb.End+kb.Backspace+kb.Enter)
	b.until(`saved == "r.trace.json true" && !document.querySelector(".problem")`)
}
