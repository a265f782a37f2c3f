package handlers

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
	"stallwatch/views"
)

// shareRoutes make, list and revoke share links. A reader may not list them, since a listed link can be passed on.
func (s *Server) shareRoutes(r chi.Router) {
	r = r.With(s.needs(auth.Writer))
	r.Get("/shares", s.handle(s.sharesPage))
	r.Post("/shares", s.handle(s.shareForm))
	r.Get("/api/v1/shares", s.handle(s.listShares))
	r.Delete("/api/v1/shares/{token}", s.handle(s.revokeShare))
	r.Post("/api/v1/reports/{head}/shares", s.createShare(auth.Report))
	r.Post("/api/v1/runs/{head}/shares", s.createShare(auth.Run))
	r.Post("/api/v1/compare/shares", s.createShare(auth.Comparison))
	r.Post("/api/v1/compare/runs/shares", s.createShare(auth.RunComparison))
}

type shareBody struct {
	auth.Share
	URL string `json:"url"`
}

func (s *Server) shareJSON(r *http.Request, share auth.Share) shareBody {
	return shareBody{share, s.origin(r).String() + views.ShareHref(share)}
}

func (s *Server) addShare(r *http.Request, subject auth.Subject, view url.Values, expiresIn string) (auth.Share, error) {
	share, err := auth.NewShare(subject, auth.From(r.Context()), expiresIn)
	if err != nil {
		return share, err
	}
	share.View = view.Encode()
	return s.DB.AddShare(r.Context(), share)
}

func (s *Server) createShare(kind auth.Kind) http.HandlerFunc {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		var wanted struct {
			ExpiresIn string `json:"expires_in"`
		}
		if err := readJSON(r, &wanted, `"expires_in", or empty`); err != nil {
			return err
		}
		query := r.URL.Query()
		subject := auth.Subject{Kind: kind, Head: cmp.Or(pathName(r, "head"), query.Get("head")), Base: query.Get("base")}
		share, err := s.addShare(r, subject, nil, cmp.Or(wanted.ExpiresIn, query.Get("expires_in")))
		if err != nil {
			return err
		}
		return sendJSON(w, http.StatusCreated, s.shareJSON(r, share))
	})
}

// shareForm opens the new link, so that its maker sees what a guest will, and copies it from there.
func (s *Server) shareForm(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	view, _ := url.ParseQuery(form.Get("view")) // what parses of it will do
	share, err := s.addShare(r, auth.Subject{Kind: auth.Kind(form.Get("kind")), Head: form.Get("head"), Base: form.Get("base")}, view, form.Get("expires_in"))
	if err != nil {
		return err
	}
	return goTo(w, r, views.ShareHref(share))
}

func (s *Server) shareList(r *http.Request) (page views.SharesPage, err error) {
	page = views.SharesPage{Site: s.site(r), Of: r.URL.Query().Get("of")}
	page.Number, err = pageNumber(r)
	if err != nil {
		return page, err
	}
	page.Shares, page.More, err = s.DB.Shares(r.Context(), page.Of, (page.Number-1)*pageSize, pageSize)
	return page, err
}

func (s *Server) sharesPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.shareList(r)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.Shares(page))
}

func (s *Server) listShares(w http.ResponseWriter, r *http.Request) error {
	page, err := s.shareList(r)
	if err != nil {
		return err
	}
	shares := []shareBody{}
	for _, share := range page.Shares {
		shares = append(shares, s.shareJSON(r, share))
	}
	return sendJSON(w, http.StatusOK, map[string]any{"shares": shares, "next_page": nextPage(page.Number, page.More)})
}

func (s *Server) revokeShare(w http.ResponseWriter, r *http.Request) error {
	if err := s.DB.RevokeShare(r.Context(), chi.URLParam(r, "token")); err != nil {
		return err
	}
	return sendNothing(w)
}
