package main

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"stallwatch/handlers"
	"stallwatch/internal/auth"
)

// proxyFlags say which peers are believed when they name a client's address or user.
type proxyFlags struct {
	TrustedProxies []string  `placeholder:"ADDRESS" help:"The addresses or CIDR ranges whose X-Forwarded-For, X-Forwarded-Proto and --user-header are believed."`
	UserHeader     string    `placeholder:"NAME" help:"The header in which a single-sign-on proxy names its user, such as X-Forwarded-User."`
	UserRole       auth.Role `default:"writer" placeholder:"ROLE" help:"The role of those users (writer)."`
	AdminUsers     []string  `placeholder:"NAME" help:"Those of them who are admins."`
}

func (f proxyFlags) proxy() (handlers.Proxy, error) {
	proxy := handlers.Proxy{UserHeader: f.UserHeader, UserRole: f.UserRole, Admins: f.AdminUsers}
	for _, given := range f.TrustedProxies {
		given = strings.TrimSpace(given)
		prefix, err := parseRange(given)
		if err != nil {
			return proxy, fmt.Errorf("--trusted-proxies: %q is not an address or a range such as 10.0.0.0/24", given)
		}
		proxy.Trusted = append(proxy.Trusted, prefix)
	}
	if f.UserHeader != "" && len(proxy.Trusted) == 0 {
		return proxy, errors.New("--user-header needs --trusted-proxies, or anyone could send that header")
	}
	return proxy, nil
}

// parseRange takes a CIDR range, or one address.
func parseRange(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}
	address = address.Unmap()
	return address.Prefix(address.BitLen())
}
