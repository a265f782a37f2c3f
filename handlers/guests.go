package handlers

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
)

// handlersByKind has the handler for each kind of thing that a link may show.
type handlersByKind map[auth.Kind]func(http.ResponseWriter, *http.Request) error

// guestRoutes are all that a share link opens. What is made from the raw
// upload, a run's records included, has no route here.
func (s *Server) guestRoutes(r chi.Router) {
	for ending, handlers := range map[string]handlersByKind{
		"":                {auth.Report: s.reportPage, auth.Comparison: s.comparePage, auth.Run: s.runPage, auth.RunComparison: s.runComparisonPage},
		".md":             {auth.Report: s.reportMarkdown, auth.Comparison: s.compareMarkdown, auth.Run: s.runMarkdown, auth.RunComparison: s.runComparisonMarkdown},
		".json":           {auth.Report: s.getReport, auth.Comparison: s.compareJSON, auth.Run: s.getRun, auth.RunComparison: s.getRunComparison},
		".png":            {auth.Report: s.reportPreview, auth.Run: s.runPreview},
		".html":           {auth.Report: s.reportExport},
		"/progress":       {auth.Report: reportProgress},
		"/files/{name}":   {auth.Report: s.reportFile},
		"/traces/{trace}": {auth.Report: s.tracePage},
	} {
		r.Get("/s/{token}"+ending, s.asGuest(handlers))
	}
}

type shareKey struct{}

func isShared(r *http.Request) bool { return strings.HasPrefix(r.URL.EscapedPath(), "/s/") }

// shareOf is the link through which a request came, or nil.
func shareOf(r *http.Request) *auth.Share {
	share, _ := r.Context().Value(shareKey{}).(*auth.Share)
	return share
}

// asGuest calls the ordinary handler with the link's subject in place of whatever the request names.
func (s *Server) asGuest(handlers handlersByKind) http.HandlerFunc {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Robots-Tag", "noindex")
		share, err := s.DB.Share(r.Context(), chi.URLParam(r, "token"), time.Now())
		if err != nil {
			return err
		}
		if handlers[share.Kind] == nil {
			return errNoRoute
		}
		_, notMember := s.identify(r)
		ctx := auth.With(r.Context(), auth.Caller{IsVisitingAsGuest: notMember == nil})
		r = r.Clone(context.WithValue(ctx, shareKey{}, &share))
		parameters := &chi.RouteContext(r.Context()).URLParams
		parameters.Add("id", share.Head)
		parameters.Add("run", share.Head)
		query := r.URL.Query()
		query.Set("base", share.Base)
		query.Set("head", share.Head)
		r.URL.RawQuery = query.Encode()
		return handlers[share.Kind](w, r)
	})
}
