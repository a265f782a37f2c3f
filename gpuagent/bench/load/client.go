// Package load sends a scenario's requests, and decides which of them are measured.
package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/figure"
)

// Result is how one request went.
type Result struct {
	Start, End time.Time
	// Sent is when the client had written the request's head, or zero.
	Sent time.Time
	Err  error
	benchfile.Figures
	// LogFrom and LogTo are the size of the server's log before and after. The caller sets them.
	LogFrom, LogTo int64

	// The rest is set by Drive.
	Measured bool
	// Cancelled says that the request was given up, through no fault of its own.
	Cancelled bool
	// Turnaround runs from the end of the worker's previous request until this one was sent.
	Turnaround time.Duration
}

// Latency is the time that the client saw.
func (r Result) Latency() time.Duration { return r.End.Sub(r.Start) }

// Client talks to one instance on this host. It uses no proxy and follows no redirect, so it reaches nothing else.
type Client struct {
	base    string
	headers http.Header
	http    *http.Client
}

// NewClient sends the headers with every request.
//
// Each request has a connection of its own. llama.cpp closes one after a stream without saying so, and any server
// closes an idle one: the next request on it would fail, and be counted against the server.
func NewClient(port int, headers http.Header) *Client {
	return &Client{base: fmt.Sprintf("http://127.0.0.1:%d", port), headers: headers, http: &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Call makes a request with no body, and reads its reply to the end.
func (c *Client) Call(ctx context.Context, method, path string, timeout time.Duration) error {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	_, err := c.fetch(ctx, method, path, nil)
	return err
}

func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
}

// Send makes one request of a scenario. The body is built before the clock starts, and the reply is parsed after it stops.
func (c *Client) Send(ctx context.Context, s *plan.Scenario, prompt, unique string) (r Result) {
	ctx, cancel := withTimeout(ctx, s.Timeout)
	defer cancel()
	body, contentType := s.Body(prompt, unique)
	headers := http.Header{"Content-Type": {contentType}}
	maps.Copy(headers, s.Headers)
	var sent atomic.Pointer[time.Time] // the transport writes on a goroutine of its own
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(new(time.Now())) }})

	r.Start = time.Now()
	response, err := c.do(traced, http.MethodPost, s.Path, headers, body)
	if err == nil {
		err = c.receive(ctx, s, response, &r)
		response.Body.Close()
	}
	r.Err = err
	if r.End.IsZero() {
		r.End = time.Now()
	}
	if at := sent.Load(); at != nil {
		r.Sent = *at
	}
	return r
}

func (c *Client) receive(ctx context.Context, s *plan.Scenario, response *http.Response, r *Result) error {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return readStream(response, r)
	}
	received, err := readReply(response)
	if err == nil && s.Job != nil {
		received, err = c.followJob(ctx, s, received)
	}
	if err != nil {
		return err
	}
	r.End = time.Now()
	r.Figures = received.figures()
	return received.failure()
}

func (c *Client) fetch(ctx context.Context, method, path string, headers http.Header) (reply, error) {
	response, err := c.do(ctx, method, path, headers, nil)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	return readReply(response)
}

// do turns any status but a success into an error, with the start of the server's reason.
func (c *Client) do(ctx context.Context, method, path string, headers http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, c.headers)
	maps.Copy(request.Header, headers)
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	}
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, longestReason)) // the status says enough without it
	return nil, fmt.Errorf("%s %s answered %s", method, request.URL.Path, oneLine(response.Status+" "+string(reason)))
}

const longestReason = 500

func oneLine(text string) string {
	return figure.Printable(strings.Join(strings.Fields(text[:min(len(text), longestReason)]), " "))
}
