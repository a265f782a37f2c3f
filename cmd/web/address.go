package main

import (
	"fmt"
	"net/url"
	"strings"

	"stallwatch/handlers"
)

// addressFlags say where the server is reached.
type addressFlags struct {
	Addr    string `default:"127.0.0.1:8080" help:"The loopback address to listen on."`
	BaseURL string `placeholder:"URL" help:"The address in copied links, if it is not the one in the browser."`
}

// check refuses what would let others in: the server asks no one to sign in.
func (c addressFlags) check() (base *url.URL, err error) {
	if !handlers.IsLoopback(c.Addr) {
		return nil, fmt.Errorf("--addr %s is not a loopback address, and the server has no sign-in; reach it through an SSH tunnel", c.Addr)
	}
	if c.BaseURL == "" {
		return nil, nil
	}
	base, err = url.Parse(strings.TrimSuffix(c.BaseURL, "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || *base != (url.URL{Scheme: base.Scheme, Host: base.Host}) {
		return nil, fmt.Errorf("--base-url %s is not of the form http://host:port", c.BaseURL)
	}
	if !handlers.IsLoopback(base.Host) {
		return nil, fmt.Errorf("--base-url %s is not a loopback address, and the server has no sign-in", c.BaseURL)
	}
	return base, nil
}
