package handlers

import (
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-chi/chi/v5/middleware"
)

// logRequests notes changes and refusals, and at debug level everything. It logs no query and no header, which may hold a secret.
func (s *Server) logRequests(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		recorder := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		next.ServeHTTP(recorder, r)
		status := recorder.Status()
		level := slog.LevelInfo
		isRoutine := r.Method == http.MethodGet || r.Method == http.MethodHead || strings.HasSuffix(r.URL.Path, "/spans")
		// A client that sends too often would flood the log with its refusals.
		if (isRoutine && status < http.StatusBadRequest) || status == http.StatusTooManyRequests {
			level = slog.LevelDebug
		}
		if s.Log.Enabled(r.Context(), level) {
			s.Log.Log(r.Context(), level, "request", "method", r.Method, "path", loggedPath(r), "status", status,
				"bytes", recorder.BytesWritten(), "took", time.Since(began).Round(time.Microsecond), "client", middleware.GetClientIP(r.Context()))
		}
	})
}

var secretInPath = regexp.MustCompile(`(?i)(/(?:s|shares)/+)[^/]+`)

// loggedPath hides a share link's token. It cannot go by the route, since a refusal may come before there is one.
func loggedPath(r *http.Request) string {
	return secretInPath.ReplaceAllString(r.URL.Path, "${1}{token}")
}

// recoverPanics makes a panic an ordinary failure, with its stack in the log.
func (s *Server) recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				s.fail(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}
