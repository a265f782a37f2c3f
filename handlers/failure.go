package handlers

import (
	"cmp"
	"net/http"
	"strings"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/present"
	"stallwatch/views"
)

// handle lets a handler return its error.
func (s *Server) handle(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			s.fail(w, r, err)
		}
	}
}

var statuses = map[fault.Code]int{
	fault.Invalid:     http.StatusBadRequest,
	fault.SignedOut:   http.StatusUnauthorized,
	fault.Forbidden:   http.StatusForbidden,
	fault.NotFound:    http.StatusNotFound,
	fault.WrongMethod: http.StatusMethodNotAllowed,
	fault.TimedOut:    http.StatusRequestTimeout,
	fault.NotReady:    http.StatusConflict,
	fault.Gone:        http.StatusGone,
	fault.OverLimit:   http.StatusRequestEntityTooLarge,
	fault.Unusable:    http.StatusUnprocessableEntity,
	fault.TooOften:    http.StatusTooManyRequests,
	fault.Unavailable: http.StatusServiceUnavailable,
	fault.DiskFull:    http.StatusInsufficientStorage,
}

// explain gives what the client may read of an error, and its status.
func explain(err error) (*fault.Error, int) {
	problem := fault.Of(err)
	if problem.Code == fault.Internal && limit.IsDiskFull(err) {
		problem = fault.New(fault.DiskFull, "the server's disk is full, and this was not stored")
	}
	return problem, cmp.Or(statuses[problem.Code], http.StatusInternalServerError)
}

// fail is the one place where an error becomes a response.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem, status := explain(err)
	if status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Log.Error("request failed", "method", r.Method, "path", loggedPath(r), "error", err)
	}
	switch {
	case isFromScript(r):
		// The code also tells a page's script that this is our answer, and not a proxy's.
		err = sendJSON(w, status, map[string]string{"error": problem.Message, "code": string(problem.Code), "field": problem.Field})
	case isAPI(r):
		err = sendJSON(w, status, map[string]string{"error": problem.Message})
	case problem.Code == fault.SignedOut && !isFromBrowser(r):
		http.Error(w, problem.Message, status)
		return
	default:
		err = sendHTML(w, r, status, views.Problem(http.StatusText(status), problem.Message, wayOut(r, problem)))
	}
	if err != nil {
		http.Error(w, problem.Message, status)
	}
}

// wayOut is the link on an error's page.
func wayOut(r *http.Request, problem *fault.Error) present.Link {
	const back = "Go back"
	switch {
	case problem.Code == fault.SignedOut:
		return present.Link{Text: "Sign in", URL: signInPath}
	case problem.Field != "" && r.Method == http.MethodGet:
		query := r.URL.Query()
		query.Del(problem.Field)
		return present.Link{Text: "Open the page without it", URL: strings.TrimSuffix(r.URL.EscapedPath()+"?"+query.Encode(), "?")}
	case isShared(r):
		return present.Link{}
	case strings.Contains(r.URL.Path, "/runs"):
		return present.Link{Text: back, URL: "/runs"}
	}
	return present.Link{Text: back, URL: "/"}
}
