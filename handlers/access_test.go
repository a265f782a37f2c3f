package handlers_test

import (
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"stallwatch/handlers"
	"stallwatch/internal/auth"
)

func (s *site) token(name string, role auth.Role) string {
	secret, err := s.app.Gate.CreateToken(s.t.Context(), name, role)
	require.NoError(s.t, err)
	return secret
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// form posts as a browser does, and follows no redirect.
func (s *site) form(path string, fields url.Values, headers ...string) reply {
	s.stayPut()
	return s.call(http.MethodPost, path, []byte(fields.Encode()), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (s *site) stayPut() {
	s.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := newIdleSite(t)
	tokens := map[auth.Role]string{auth.Reader: s.token("r", auth.Reader), auth.Writer: s.token("w", auth.Writer), auth.Admin: s.token("a", auth.Admin)}
	public := []string{"GET /healthz", "GET /static/{name}", "GET /signin", "POST /signin", "POST /signout"}
	walked := 0
	require.NoError(t, chi.Walk(s.app.Routes(), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		walked++
		name, path := method+" "+route, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "x")
		status := func(headers ...string) int { return s.call(method, path, nil, headers...).status }
		needed := auth.Reader
		switch {
		case slices.Contains(public, name):
			return nil
		case strings.HasPrefix(route, "/s/{token}"):
			require.Equal(t, http.MethodGet, method, name)
			require.Equal(t, http.StatusNotFound, status(), name)
			return nil
		case strings.Contains(route, "/tokens") || strings.Contains(route, "/alerts"):
			needed = auth.Admin
		case method != http.MethodGet || strings.Contains(route, "/shares"):
			needed = auth.Writer
		}
		for _, wrong := range [][]string{nil, bearer("sw_wrong"), bearer("wrong"), {"Cookie", "stallwatch_session=x"}, {"X-Forwarded-User", "a"}} {
			require.Equal(t, http.StatusUnauthorized, status(wrong...), "%s with %v", name, wrong)
		}
		s.stayPut()
		for role, token := range tokens {
			got := status(bearer(token)...)
			require.NotEqual(t, http.StatusUnauthorized, got, "%s as %s", name, role)
			require.Equal(t, role < needed, got == http.StatusForbidden, "%s as %s gave %d", name, role, got)
		}
		return nil
	}))
	require.Greater(t, walked, 50)
	for _, path := range []string{"/nowhere", "/s%2Fx", "/static%2F..%2Fmetrics", "//metrics"} {
		require.Equal(t, http.StatusUnauthorized, s.call(http.MethodGet, path, nil).status, path)
	}
	require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, "/s/../metrics", nil).status)
}

func TestTokensOverTheAPI(t *testing.T) {
	s := newSite(t)
	require.Equal(t, http.StatusForbidden, s.call(http.MethodGet, "/", nil, "X-Forwarded-For", "192.0.2.1").status, "an open server behind a proxy")
	admin := bearer(s.json(http.StatusCreated, http.MethodPost, "/api/v1/tokens", []byte(`{"name": "root", "role": "admin"}`))["token"].(string))
	s.json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports", nil)
	for _, bad := range []string{`{"name": "root", "role": "reader"}`, `{"name": "x", "role": "guest"}`, `{"name": "x"}`, `{"name": " ", "role": "reader"}`, `{"name": "a\nb", "role": "reader"}`} {
		s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/tokens", []byte(bad), admin...)
	}

	const name = "ci/<nightly> 100%"
	writer := bearer(s.token(name, auth.Writer))
	report := s.json(http.StatusCreated, http.MethodPost, "/api/v1/reports?wait=1", contention(5).Tar(t), writer...)
	require.Equal(t, name, report["uploaded_by"])
	require.Contains(t, s.get("/r/"+report["id"].(string), append(admin, "Host", "perf.example")...), "uploaded by ci/&lt;nightly&gt; 100%")
	listed := s.json(http.StatusOK, http.MethodGet, "/api/v1/tokens", nil, admin...)["tokens"].([]any)[0].(map[string]any)
	require.Subset(t, listed, map[string]any{"name": name, "role": "writer"})
	require.NotNil(t, listed["last_used_at"])

	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/tokens/"+url.PathEscape(name), nil, admin...).status)
	s.json(http.StatusNotFound, http.MethodDelete, "/api/v1/tokens/"+url.PathEscape(name), nil, admin...)
	s.token(name, auth.Writer)
	s.json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports", nil, writer...)
}

func TestSessions(t *testing.T) {
	s := newIdleSite(t)
	token := url.Values{"token": {" " + s.token("ada", auth.Reader) + "\n"}}
	s.stayPut()
	form := s.call(http.MethodGet, "/runs?q=a%26b", nil, "Accept", "text/html").header.Get("Location")
	require.Equal(t, "/signin?next=%2Fruns%3Fq%3Da%2526b", form)
	require.Equal(t, "signed_out", s.json(http.StatusUnauthorized, http.MethodGet, "/", nil, "HX-Request", "true")["code"])
	withoutScript := s.form("/shares", nil, "Accept", "text/html").body
	require.Contains(t, withoutScript, `<a href="/signin">Sign in</a>`)
	require.NotContains(t, withoutScript, "Bearer")

	signIn := func() []string {
		r := s.form(form, token)
		require.Equal(t, "/runs?q=a%26b", r.header.Get("Location"))
		require.Contains(t, r.header.Get("Set-Cookie"), "HttpOnly; SameSite=Lax")
		return []string{"Cookie", strings.Split(r.header.Get("Set-Cookie"), ";")[0]}
	}
	first, second := signIn(), signIn()
	require.Contains(t, s.get("/", first...), "ada (reader)")
	require.Equal(t, http.StatusForbidden, s.form("/signout", nil, append(first, "Sec-Fetch-Site", "cross-site")...).status)
	s.form("/signout", nil, first...)
	require.Equal(t, http.StatusUnauthorized, s.call(http.MethodGet, "/", nil, first...).status)

	for _, elsewhere := range []string{"//other.example", `/\other.example`, "https://other.example", "/\t/other.example", ""} {
		require.Equal(t, "/", s.form("/signin?"+url.Values{"next": {elsewhere}}.Encode(), token).header.Get("Location"), elsewhere)
	}
	s.get("/", second...)
	require.NoError(t, s.app.DB.RevokeToken(t.Context(), "ada"))
	require.Equal(t, http.StatusUnauthorized, s.call(http.MethodGet, "/", nil, second...).status)
	open, err := auth.NewGate(s.app.DB).IsOpen(t.Context())
	require.NoError(t, err)
	require.False(t, open, "the last token was revoked")
}

// behind serves the site again, with a proxy that is trusted from an address.
func behind(t *testing.T, trusted string) *site {
	s := newIdleSite(t)
	s.app.Gate.Close()
	s.app.Proxy = handlers.Proxy{Trusted: []netip.Prefix{netip.MustParsePrefix(trusted)}, UserHeader: "X-User", UserRole: auth.Reader, Admins: []string{"root"}}
	s.Config.Handler = s.app.Routes()
	return s
}

func TestSignInIsLimitedByAnAddressThatCannotBeChosen(t *testing.T) {
	for trusted, want := range map[string]int{"127.0.0.0/8": http.StatusUnauthorized, "192.0.2.0/24": http.StatusTooManyRequests} {
		s := behind(t, trusted)
		try := func(from string) int {
			return s.form("/signin", url.Values{"token": {"x"}}, "X-Forwarded-For", from).status
		}
		require.Equal(t, http.StatusUnauthorized, try("198.51.100.1"))
		var last int
		for range 25 {
			last = try("198.51.100.1")
		}
		require.Equal(t, http.StatusTooManyRequests, last)
		require.Contains(t, []int{try("198.51.100.2"), try("198.51.100.3")}, want, trusted)
	}
}

func TestAProxysUserIsBelievedOnlyFromItsAddress(t *testing.T) {
	behind(t, "192.0.2.0/24").json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports", nil, "X-User", "root", "X-Forwarded-For", "192.0.2.1")

	s := behind(t, "127.0.0.0/8")
	s.json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports", nil)
	require.Contains(t, s.get("/runs", "X-User", "ada", "Authorization", "Bearer the-proxys-own", "X-Forwarded-Proto", "https"), "--server https://127.0.0.1")
	s.json(http.StatusUnauthorized, http.MethodGet, "/api/v1/reports", nil, "X-User", "ada", "Authorization", "Bearer sw_revoked")
	s.json(http.StatusForbidden, http.MethodPost, "/api/v1/reports", nil, "X-User", "ada")
	s.json(http.StatusOK, http.MethodGet, "/api/v1/tokens", nil, "X-User", "root")

	s.app.BaseURL = &url.URL{Scheme: "https", Host: "perf.example"}
	token := url.Values{"token": {s.token("ada", auth.Reader)}}
	require.Contains(t, s.form("/signin", token, "Origin", "https://perf.example").header.Get("Set-Cookie"), "Secure")
	require.Equal(t, http.StatusForbidden, s.form("/signin", token, "Origin", "https://other.example").status)
}
