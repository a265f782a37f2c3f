// Package client speaks to a Stallwatch server.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 30 * time.Second
	maxReply       = 256 << 20
)

// Client is a server and the token for it.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// New checks a server's URL. It makes no contact.
func New(server, token string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(server), "/"))
	if err != nil || !isServerURL(base) {
		return nil, fmt.Errorf("--server %q is not a URL such as http://127.0.0.1:8080", server)
	}
	return &Client{base: base, token: strings.TrimSpace(token), http: &http.Client{CheckRedirect: checkRedirect}}, nil
}

func isServerURL(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	return isWeb && u.Hostname() != "" && u.RawQuery == "" && u.Fragment == ""
}

// checkRedirect stops at a redirect that would turn a POST into a GET, which could succeed with nothing delivered.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 5
	if next.Method != earlier[0].Method || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// String is the server's URL, without any password.
func (c *Client) String() string {
	shown := *c.base
	shown.User = nil
	return shown.String()
}

func (c *Client) request(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, body)
	if err != nil {
		return nil, err
	}
	r.URL.RawQuery = query.Encode()
	r.Header.Set("User-Agent", "gpuagent")
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return r, nil
}

func (c *Client) do(r *http.Request) ([]byte, error) {
	response, err := c.http.Do(r)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the long URL
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if response.StatusCode/100 == 2 {
		return body, err
	}
	var reply struct{ Error string }
	_ = json.Unmarshal(body, &reply) // a proxy's page has no reason to give
	if to := response.Header.Get("Location"); to != "" && response.StatusCode/100 == 3 {
		reply.Error = "it points to " + to
	}
	return nil, &Refusal{response.StatusCode, reply.Error}
}

func (c *Client) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := c.request(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return nil, err
	}
	return c.do(r)
}
