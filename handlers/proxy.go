package handlers

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"

	"stallwatch/internal/auth"
	"stallwatch/views"
)

// Proxy says which peers may speak for a client. The zero value trusts none.
type Proxy struct {
	Trusted []netip.Prefix
	// UserHeader names the user whom a proxy has signed in. Such users have UserRole, unless they are Admins.
	UserHeader string
	UserRole   auth.Role
	Admins     []string
}

func (p Proxy) sent(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && slices.ContainsFunc(p.Trusted, func(trusted netip.Prefix) bool { return trusted.Contains(peer.Addr().Unmap().WithZone("")) })
}

// user takes no header that came twice: one of the two would be the client's own.
func (p Proxy) user(r *http.Request) (auth.Caller, bool) {
	names := r.Header.Values(p.UserHeader)
	if len(names) != 1 || names[0] == "" || !p.sent(r) {
		return auth.Caller{}, false
	}
	caller := auth.Caller{Name: strings.ToValidUTF8(names[0], "?"), Role: p.UserRole}
	if slices.Contains(p.Admins, caller.Name) {
		caller.Role = auth.Admin
	}
	return caller, true
}

// findClient is the middleware behind clientKey.
func (p Proxy) findClient() func(http.Handler) http.Handler {
	if len(p.Trusted) == 0 {
		return middleware.ClientIPFromRemoteAddr
	}
	var prefixes []string
	for _, trusted := range p.Trusted {
		prefixes = append(prefixes, trusted.String())
	}
	return middleware.ClientIPFromXFF(prefixes...)
}

// clientKey is the address by which a rate is limited. Clients that a proxy does not name share one.
func clientKey(r *http.Request) (string, error) {
	return httprate.CanonicalizeIP(cmp.Or(middleware.GetClientIP(r.Context()), "proxy")), nil
}

// origin starts the links that are passed on.
func (s *Server) origin(r *http.Request) *url.URL {
	switch {
	case s.BaseURL != nil:
		return s.BaseURL
	case r.TLS != nil, r.Header.Get("X-Forwarded-Proto") == "https" && s.Proxy.sent(r):
		return &url.URL{Scheme: "https", Host: r.Host}
	}
	return &url.URL{Scheme: "http", Host: r.Host}
}

func (s *Server) site(r *http.Request) views.Site {
	origin := s.origin(r)
	return views.Site{Origin: origin.String(), IsLocal: IsLoopback(origin.Host), Share: shareOf(r)}
}
