package handlers

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
	"stallwatch/views"
)

func (s *Server) tokenRoutes(r chi.Router) {
	r = r.With(s.needs(auth.Admin))
	r.Get("/tokens", s.handle(s.tokensPage))
	r.Post("/tokens", s.handle(s.tokenForm))
	r.Get("/api/v1/tokens", s.handle(s.listTokens))
	r.Post("/api/v1/tokens", s.handle(s.createToken))
	r.Delete("/api/v1/tokens/{name}", s.handle(s.revokeToken))
}

func (s *Server) tokensPage(w http.ResponseWriter, r *http.Request) error {
	return s.sendTokens(w, r, http.StatusOK, views.TokensPage{})
}

func (s *Server) sendTokens(w http.ResponseWriter, r *http.Request, status int, page views.TokensPage) (err error) {
	page.HasWebhook = s.Alerts != nil
	page.Tokens, err = s.DB.Tokens(r.Context())
	if err != nil {
		return err
	}
	return sendHTML(w, r, status, views.Tokens(page))
}

func (s *Server) tokenForm(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	var role auth.Role
	if err := role.UnmarshalText([]byte(form.Get("role"))); err != nil {
		return err
	}
	secret, err := s.Gate.CreateToken(r.Context(), form.Get("name"), role)
	if err != nil {
		return err
	}
	// The first token closes an open server, and would shut its maker out.
	if auth.From(r.Context()) == auth.Anyone {
		session, err := s.Gate.SignIn(r.Context(), secret)
		if err != nil {
			return err
		}
		s.setSession(w, r, session, int(auth.SessionLife.Seconds()))
		r = r.WithContext(auth.With(r.Context(), auth.Caller{Name: form.Get("name"), Role: role, HasSession: true}))
	}
	return s.sendTokens(w, r, http.StatusCreated, views.TokensPage{Name: form.Get("name"), Secret: secret})
}

func (s *Server) listTokens(w http.ResponseWriter, r *http.Request) error {
	tokens, err := s.DB.Tokens(r.Context())
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, map[string]any{"tokens": tokens})
}

func (s *Server) createToken(w http.ResponseWriter, r *http.Request) error {
	var wanted struct {
		Name string
		Role auth.Role
	}
	if err := readJSON(r, &wanted, `"name" and "role"`); err != nil {
		return err
	}
	secret, err := s.Gate.CreateToken(r.Context(), wanted.Name, wanted.Role)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusCreated, map[string]any{"token": secret})
}

func (s *Server) revokeToken(w http.ResponseWriter, r *http.Request) error {
	if err := s.DB.RevokeToken(r.Context(), pathName(r, "name")); err != nil {
		return err
	}
	return sendNothing(w)
}
