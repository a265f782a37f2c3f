package handlers

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"stallwatch/internal/fault"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func securityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "private, no-cache")
		next.ServeHTTP(w, r)
	})
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback()
	}
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// refuseOtherSites keeps a web page elsewhere from writing through the browser of someone who has access.
func (s *Server) refuseOtherSites(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		// A proxy that rewrites Host makes our own pages look foreign.
		isOurs := s.BaseURL != nil && r.Header.Get("Origin") == s.BaseURL.String()
		if !isOurs && origins.Check(r) != nil {
			return fault.New(fault.Forbidden, "a page of another site cannot write to this server")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
