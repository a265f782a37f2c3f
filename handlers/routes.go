// Package handlers maps HTTP routes to calls on the queue and the database.
package handlers

import (
	"log/slog"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"stallwatch/db"
	"stallwatch/internal/alert"
	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/ingest"
	"stallwatch/static"
)

// Server holds what the routes need.
type Server struct {
	DB       *db.DB
	Queue    *ingest.Queue
	Runs     *runs.Keeper
	Profiles *profiles.Desk
	Gate     *auth.Gate
	Proxy    Proxy
	Log      *slog.Logger
	// Alerts is nil without a webhook.
	Alerts *alert.Sender
	// BaseURL starts the links that are passed on. If it is nil, they use the request's host.
	BaseURL *url.URL
	// MaxUpload is in bytes.
	MaxUpload int64
	Limits    Limits
	// GPUHourPrice turns usage into money. It is 0 if there is none.
	GPUHourPrice float64
}

// Routes returns the whole application.
func (s *Server) Routes() chi.Router {
	r := chi.NewRouter()
	metrics, observe := s.metrics()
	r.Use(s.limitIdling, observe, s.Proxy.findClient(), s.logRequests, s.recoverPanics, securityHeaders, middleware.GetHead, s.limitRate)
	r.Use(s.refuseOtherSites, s.guard, compress)
	r.NotFound(s.handle(func(http.ResponseWriter, *http.Request) error { return errNoRoute }))
	r.MethodNotAllowed(s.handle(func(_ http.ResponseWriter, r *http.Request) error {
		return fault.New(fault.WrongMethod, "%s is not allowed at this address", r.Method)
	}))

	r.Get("/healthz", s.handle(health))
	r.Get("/static/{name}", s.handle(asset))
	r.Method(http.MethodGet, "/metrics", metrics)

	s.reportRoutes(r)
	s.runRoutes(r)
	s.profileRoutes(r)
	s.usageRoutes(r)
	s.signInRoutes(r)
	s.tokenRoutes(r)
	s.alertRoutes(r)
	s.shareRoutes(r)
	s.guestRoutes(r)
	return r
}

var errNoRoute = fault.New(fault.NotFound, "there is nothing at this address")

// compress leaves posts alone: a compressor takes a megabyte while its request waits, and a thousand agents may be waiting.
var compress = middleware.Maybe(middleware.Compress(4, "text/*", "application/json", "application/x-ndjson", "image/svg+xml"),
	func(r *http.Request) bool { return r.Method != http.MethodPost })

func health(w http.ResponseWriter, _ *http.Request) error {
	return send(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
}

func asset(w http.ResponseWriter, r *http.Request) error {
	found, ok := static.Find(chi.URLParam(r, "name"))
	if !ok {
		return fault.New(fault.NotFound, "there is no such file")
	}
	if r.URL.Query().Get("v") == found.Version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	return send(w, http.StatusOK, found.ContentType, found.Content)
}
