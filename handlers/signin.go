package handlers

import (
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/httprate"

	"stallwatch/internal/auth"
	"stallwatch/views"
)

const (
	signInPath     = "/signin"
	signOutPath    = "/signout"
	sessionCookie  = "stallwatch_session"
	signInsAMinute = 10
)

func (s *Server) signInRoutes(r chi.Router) {
	limit := httprate.LimitBy(signInsAMinute, time.Minute, clientKey, httprate.WithLimitHandler(s.handle(func(w http.ResponseWriter, r *http.Request) error {
		return sendHTML(w, r, http.StatusTooManyRequests, views.SignIn("there were too many tries from your address; wait a minute"))
	})))
	r.Get(signInPath, s.handle(s.signInPage))
	r.With(limit).Post(signInPath, s.handle(s.signIn))
	r.Post(signOutPath, s.handle(s.signOut))
}

func (s *Server) signInPage(w http.ResponseWriter, r *http.Request) error {
	return sendHTML(w, r, http.StatusOK, views.SignIn(""))
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	session, err := s.Gate.SignIn(r.Context(), strings.TrimSpace(form.Get("token")))
	if errors.Is(err, auth.ErrUnknownToken) {
		return sendHTML(w, r, http.StatusUnauthorized, views.SignIn("that token is wrong, or was revoked"))
	}
	if err != nil {
		return err
	}
	s.setSession(w, r, session, int(auth.SessionLife.Seconds()))
	// Not http.Redirect, which would tidy the path into one that localPath has not seen.
	w.Header().Set("Location", localPath(r.URL.Query().Get("next")))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// localPath turns anything that a browser could read as another site into the front page.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.HasPrefix(path, `/\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return "/"
	}
	return path
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		if err := s.Gate.SignOut(r.Context(), cookie.Value); err != nil {
			return err
		}
	}
	s.setSession(w, r, "", -1)
	return goTo(w, r, signInPath)
}

// setSession uses a lax cookie, so that a link followed from a review thread finds its reader signed in.
func (s *Server) setSession(w http.ResponseWriter, r *http.Request, session string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: session, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.origin(r).Scheme == "https",
	})
}
