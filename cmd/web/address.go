package main

import (
	"fmt"
	"net"
	"net/url"
	"strings"

	"stallwatch/handlers"
)

// addressFlags say where the server is reached.
type addressFlags struct {
	Addr    string `default:"127.0.0.1:8080" help:"The address to listen on. Beyond loopback, everyone needs a token."`
	BaseURL string `placeholder:"URL" help:"The address in copied links, if it is not the one in the browser."`
}

// baseURL is nil without the flag.
func (c addressFlags) baseURL() (*url.URL, error) {
	if c.BaseURL == "" {
		return nil, nil
	}
	base, err := url.Parse(strings.TrimSuffix(c.BaseURL, "/"))
	if err != nil || !isOrigin(base) {
		return nil, fmt.Errorf("--base-url %s is not of the form https://host or http://host:port; the server cannot live under a path", c.BaseURL)
	}
	return base, nil
}

// isOrigin reports whether a URL is http or https and a host, with nothing more.
func isOrigin(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	return isWeb && u.Host != "" && *u == url.URL{Scheme: u.Scheme, Host: u.Host}
}

// isLocal reports whether only this host can reach the server. It looks at the address that was bound, since --addr may be a name.
func isLocal(listening net.Addr, base *url.URL) bool {
	return handlers.IsLoopback(listening.String()) && (base == nil || handlers.IsLoopback(base.Host))
}
