package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"stallwatch/handlers"
	"stallwatch/internal/auth"
)

// addressFlags say where the server is reached.
type addressFlags struct {
	Addr    string `default:"127.0.0.1:8080" help:"The address to listen on. Beyond loopback, everyone needs a token."`
	BaseURL string `placeholder:"URL" help:"The address in copied links, if it is not the one in the browser."`
}

func (c addressFlags) check() (base *url.URL, err error) {
	if c.BaseURL == "" {
		return nil, nil
	}
	base, err = url.Parse(strings.TrimSuffix(c.BaseURL, "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || *base != (url.URL{Scheme: base.Scheme, Host: base.Host}) {
		return nil, fmt.Errorf("--base-url %s is not of the form https://host or http://host:port; the server cannot live under a path", c.BaseURL)
	}
	return base, nil
}

// isLocal goes by the address that was bound, whatever name the flag gave.
func isLocal(listening net.Addr, base *url.URL) bool {
	return handlers.IsLoopback(listening.String()) && (base == nil || handlers.IsLoopback(base.Host))
}

// proxyFlags say which peers may speak for a client.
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
		prefix, err := netip.ParsePrefix(given)
		if address, notOne := netip.ParseAddr(given); notOne == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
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
