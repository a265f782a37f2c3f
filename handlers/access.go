package handlers

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
)

// isPublic lists what needs no sign-in. Every other route is guarded without having to ask.
func isPublic(r *http.Request) bool {
	path := r.URL.EscapedPath()
	return path == "/healthz" || path == signInPath || path == signOutPath || strings.HasPrefix(path, "/static/") || isShared(r)
}

// guard lets readers read and writers write. A route can ask for more with needs.
func (s *Server) guard(next http.Handler) http.Handler {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		open, err := s.Gate.IsOpen(r.Context())
		if err != nil {
			return err
		}
		if open {
			if err := refuseOutsiders(r); err != nil {
				return err
			}
		}
		if isPublic(r) {
			next.ServeHTTP(w, r)
			return nil
		}
		caller := auth.Anyone
		if !open {
			caller, err = s.identify(r)
		}
		if errors.Is(err, auth.ErrUnknownToken) {
			return askToSignIn(w, r)
		}
		if err != nil {
			return err
		}
		role := auth.Writer
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			role = auth.Reader
		}
		s.needs(role)(next).ServeHTTP(w, r.WithContext(auth.With(r.Context(), caller)))
		return nil
	})
}

func (s *Server) needs(role auth.Role) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return s.handle(func(w http.ResponseWriter, r *http.Request) error {
			if caller := auth.From(r.Context()); caller.Role < role {
				return fault.New(fault.Forbidden, "this needs the role %s, and %s has the role %s", role, caller.Name, caller.Role)
			}
			next.ServeHTTP(w, r)
			return nil
		})
	}
}

// identify tries a token, a session, then the proxy's word. A bearer token that
// is not one of ours may be the proxy's own, so it does not rule the others out.
func (s *Server) identify(r *http.Request) (auth.Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if strings.EqualFold(scheme, "Bearer") && strings.HasPrefix(token, auth.TokenPrefix) {
		return s.Gate.ByToken(r.Context(), token)
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		if caller, err := s.Gate.BySession(r.Context(), cookie.Value); !errors.Is(err, auth.ErrUnknownToken) {
			return caller, err
		}
	}
	if caller, ok := s.Proxy.user(r); ok {
		return caller, nil
	}
	return auth.Caller{}, auth.ErrUnknownToken
}

// askToSignIn sends a browser to the form, which brings it back. A page that has something typed on it stays where it is.
func askToSignIn(w http.ResponseWriter, r *http.Request) error {
	isBrowser := isFromBrowser(r) && !isFromScript(r)
	if isBrowser && r.Method == http.MethodGet {
		return goTo(w, r, signInPath+"?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="Stallwatch"`)
	switch {
	case isFromScript(r):
		return fault.New(fault.SignedOut, "you are not signed in")
	case isBrowser:
		return fault.New(fault.SignedOut, "you are not signed in; sign in from another tab, then reload this page to send the form again")
	case r.Header.Get("Authorization") != "":
		return fault.New(fault.SignedOut, "the token is wrong, or was revoked")
	}
	return fault.New(fault.SignedOut, "this server needs a token; send it as Authorization: Bearer, or with gpuagent's --token")
}

// refuseOutsiders keeps an open server to this machine: from a page elsewhere
// that points its own name at loopback, and from a proxy set up in front of it.
func refuseOutsiders(r *http.Request) error {
	forwarded := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip"}, func(name string) bool { return r.Header.Get(name) != "" })
	if forwarded || !IsLoopback(r.Host) {
		return fault.New(fault.Forbidden, "this server has no tokens, so it answers only directly, as localhost or a loopback address; `stallwatch token create` lets others in")
	}
	return nil
}
