package handlers

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-chi/httprate"

	"stallwatch/internal/fault"
)

// Limits bound what a client may ask. A zero is no limit, but for Batch, which has a default.
type Limits struct {
	// Batch is the bytes in a post of records, once it is decompressed.
	Batch int64
	// Rate is requests a second from one address.
	Rate int
	// Idle is how long a body may stand still.
	Idle time.Duration
}

func (s *Server) limitRate(next http.Handler) http.Handler {
	if s.Limits.Rate == 0 {
		return next
	}
	limited := httprate.LimitBy(s.Limits.Rate, time.Second, clientKey, httprate.WithLimitHandler(s.handle(func(http.ResponseWriter, *http.Request) error {
		return fault.New(fault.TooOften, "this address sends more requests than the limit of %d a second (--max-rate)", s.Limits.Rate)
	})))(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" { // a supervisor would take a refusal for a death
			next.ServeHTTP(w, r)
		} else {
			limited.ServeHTTP(w, r)
		}
	})
}

// limitIdling ends a request whose body stops coming, however long it has come for.
func (s *Server) limitIdling(next http.Handler) http.Handler {
	if s.Limits.Idle == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &watchedBody{ReadCloser: r.Body, control: http.NewResponseController(w), idle: s.Limits.Idle}
			// The deadline starts now, since net/http reads any body that the handler leaves unread.
			body.extend()
			// net/http checks the type of the original request's body, so only a copy gets ours.
			r = r.WithContext(r.Context())
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type watchedBody struct {
	io.ReadCloser
	control *http.ResponseController
	idle    time.Duration
	// err is kept, since a deadline set after the body's end would cut a long wait for the answer.
	err error
}

func (b *watchedBody) extend() {
	_ = b.control.SetReadDeadline(time.Now().Add(b.idle)) // it fails only on a closed connection, as the read will
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	b.extend()
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fault.New(fault.TimedOut, "the body stood still for longer than the limit of %s (--max-idle)", b.idle)
	}
	b.err = err
	return n, err
}
