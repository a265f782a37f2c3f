package handlers_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
)

var addresses = regexp.MustCompile(`(?:href|src|action|hx-(?:get|post|delete)|content|data-copy)="((?:http://127\.0\.0\.1:\d+)?/[^"#]*)`)

// crawl follows every address that a guest's pages offer, and returns all that they held.
func (s *site) crawl(start string) string {
	var all strings.Builder
	seen := map[string]bool{start: true}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		r := s.call(http.MethodGet, queue[0], nil)
		require.Equal(s.t, http.StatusOK, r.status, queue[0])
		all.WriteString(r.body)
		path, query, _ := strings.Cut(queue[0], "?")
		if !strings.HasPrefix(r.header.Get("Content-Type"), "text/html") || strings.HasSuffix(path, ".html") || query != "" {
			continue
		}
		for _, match := range addresses.FindAllStringSubmatch(r.body, -1) {
			if next := strings.TrimPrefix(html.UnescapeString(match[1]), s.URL); !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return all.String()
}

func TestAShareLinkOpensOnePageWholeAndNothingElse(t *testing.T) {
	s, files := newSite(t), contention(5)
	files["P1/trace.json"], files["P3/trace.json"] = testkit.Profile(8, 1, 0, 1), testkit.Profile(8, 4, 0, 1)
	files["P1/server.log"] = "prompt=confidential stage=denoise time_s=8\n"
	base, head, other := s.upload(files, "&name=before&tag=main"), s.upload(contention(6), "&name=after"), s.upload(contention(7), "&name=unshared")
	for _, run := range []string{"team/a 1%", "b", "unshared"} {
		s.train(run, 0, 5, 0.1)
	}
	writer := bearer(s.token("ada", auth.Writer))

	links := map[string]string{}
	for path, want := range map[string]string{
		"reports/" + base + "/shares": "before", "compare/shares?base=" + base + "&head=" + head: "after against before",
		"runs/team%2Fa%201%25/shares": "team/a 1%", "compare/runs/shares?base=b&head=team%2Fa+1%25": "team/a 1% against b",
	} {
		share := s.json(http.StatusCreated, http.MethodPost, "/api/v1/"+path, nil, writer...)
		require.Subset(t, share, map[string]any{"title": want, "created_by": "ada", "expires_at": nil})
		link := strings.TrimPrefix(share["url"].(string), s.URL)
		links[want] = link

		seen := s.crawl(link) + s.get(link+".json") + s.get(link+"?base="+other+"&head="+other) + s.get(link+".md?base=unshared&head=unshared")
		require.True(t, strings.Contains(seen, "<title>"+want), want)
		require.False(t, strings.Contains(seen, "unshared") || strings.Contains(seen, "confidential"), want)
		require.Contains(t, s.get(link+".md"), s.URL+link)
		for _, closed := range []string{"/traces/0/perfetto.json.gz", "/files/stage_log_extract.jsonl", "/trace.json"} {
			require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, link+closed, nil).status, want+closed)
		}
		s.json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports/"+base, nil, bearer(share["token"].(string))...)
	}
	require.Len(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/shares?of="+base, nil, writer...)["shares"], 2)

	// A link goes with either side, and does not open a later run of the same name.
	s.call(http.MethodDelete, "/api/v1/reports/"+base, nil, writer...)
	s.call(http.MethodDelete, "/api/v1/runs/b", nil, writer...)
	s.json(http.StatusOK, http.MethodPost, "/api/v1/runs/b/spans", nil, writer...)
	require.Len(t, s.json(http.StatusOK, http.MethodGet, "/api/v1/shares", nil, writer...)["shares"], 1)
	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/shares/"+strings.TrimPrefix(links["team/a 1%"], "/s/"), nil, writer...).status)
	for _, link := range links {
		require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, link, nil).status)
	}
}

func TestAShareLinkExpires(t *testing.T) {
	s := newIdleSite(t)
	path := "/api/v1/reports/" + s.json(http.StatusAccepted, http.MethodPost, "/api/v1/reports", contention(3).Tar(t))["id"].(string) + "/shares"
	token := s.json(http.StatusCreated, http.MethodPost, path, []byte(`{"expires_in": "2d"}`))["token"].(string)
	s.token("closing", auth.Reader)
	require.Contains(t, s.crawl("/s/"+token), "Waiting for earlier uploads")
	_, err := s.app.DB.Share(t.Context(), token, time.Now().Add(47*time.Hour))
	require.NoError(t, err)
	_, err = s.app.DB.Share(t.Context(), token, time.Now().Add(48*time.Hour))
	require.ErrorIs(t, err, auth.ErrUnknownShare)

	writer := bearer(s.token("w", auth.Writer))
	for _, bad := range []string{"0d", "-1h", "soon", "7", "99999999999d"} {
		s.json(http.StatusBadRequest, http.MethodPost, path+"?expires_in="+bad, nil, writer...)
	}
	s.json(http.StatusNotFound, http.MethodPost, "/api/v1/reports/none/shares", nil, writer...)
	s.json(http.StatusNotFound, http.MethodPost, "/api/v1/runs/none/shares", nil, writer...)
	s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/compare/shares?head=x", nil, writer...)
}

func TestSigningInAndSharingInABrowser(t *testing.T) {
	s := newSite(t)
	page := "/r/" + s.upload(contention(5), "&name=nightly") + "?baseline=P3_four#grid"
	admin := s.token("ada", auth.Admin)
	b := newTab(t, s.URL+page)
	b.run(`document.querySelector("#token").value = %q`, admin)
	b.click("#sign-in")
	b.until("location.href == %q", s.URL+page)

	b.click("#open-share")
	b.click("#share-month")
	b.shows("#share-note", "until")
	link := b.text(`document.querySelector("#copy-link").dataset.copy`)
	require.Regexp(t, `/s/\w+\?baseline=P3_four$`, link)

	guest := newTab(t, link)
	guest.chartsDrawn()
	guest.choose("#choose-baseline", "P1_single")
	guest.shows("#verdict", "34% slower")

	b.do(chromedp.Navigate(s.URL + "/shares"))
	b.run(`window.confirm = () => true`)
	b.click("#shares .danger")
	b.shows("#shares", "There are none")
	guest.choose("#choose-baseline", "P3_four")
	guest.shows("#flash", "was revoked")
	guest.expectError("404")
}
