package handlers

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/alert"
	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
	"stallwatch/views"
)

func (s *Server) alertRoutes(r chi.Router) {
	r = r.With(s.needs(auth.Admin))
	r.Post("/alerts/test", s.handle(s.testAlertForm))
	r.Post("/api/v1/alerts/test", s.handle(s.testAlert))
}

func (s *Server) sendTestAlert(r *http.Request) error {
	if s.Alerts == nil {
		return fault.New(fault.Invalid, "this server has no webhook; start it with --webhook")
	}
	test := alert.New("test", "This is a test of Stallwatch's alerts. Nothing is wrong.", s.origin(r).String()+"/runs")
	if err := s.Alerts.Post(r.Context(), test); err != nil {
		return fault.New(fault.Unavailable, "the test was not delivered: %v", err)
	}
	return nil
}

func (s *Server) testAlert(w http.ResponseWriter, r *http.Request) error {
	if err := s.sendTestAlert(r); err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, map[string]bool{"delivered": true})
}

func (s *Server) testAlertForm(w http.ResponseWriter, r *http.Request) error {
	if err := s.sendTestAlert(r); err != nil {
		return err
	}
	return s.sendTokens(w, r, http.StatusOK, views.TokensPage{AlertWasSent: true})
}
