package handlers

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/present/render"
	"stallwatch/views"
)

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
	case isAPI(r):
		err = sendJSON(w, status, map[string]string{"error": problem.Message})
	case isHTMX(r):
		w.Header().Set("HX-Retarget", "#flash")
		w.Header().Set("HX-Reswap", "innerHTML")
		w.Header().Set("HX-Push-Url", "false")
		err = sendHTML(w, r, status, views.Notice(problem.Message))
	case status == http.StatusUnauthorized && r.Method == http.MethodGet:
		http.Error(w, problem.Message, status) // a browser was sent to sign in, so this is a program
		return
	default:
		back := "/"
		if isShared(r) {
			back = ""
		} else if strings.Contains(r.URL.Path, "/runs") {
			back = "/runs"
		}
		if problem.Field != "" && r.Method == http.MethodGet {
			back = r.URL.EscapedPath()
		}
		err = sendHTML(w, r, status, views.Problem(http.StatusText(status), problem.Message, back))
	}
	if err != nil {
		http.Error(w, problem.Message, status)
	}
}

// sendGone answers a deletion, and takes the page that asked for it elsewhere.
func sendGone(w http.ResponseWriter, r *http.Request, next string) error {
	if isHTMX(r) {
		w.Header().Set("HX-Redirect", next)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// send cannot fail in a way that could still be answered: a failed write means that the client has gone.
func send(w http.ResponseWriter, status int, contentType string, body []byte) error {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body)
	return nil
}

func sendJSON(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	if err := render.JSON(&body, value); err != nil {
		return err
	}
	return send(w, status, "application/json", body.Bytes())
}

// sendHTML renders first, so that a failure gives an error page and not half a page.
func sendHTML(w http.ResponseWriter, r *http.Request, status int, page templ.Component) error {
	var body bytes.Buffer
	if err := page.Render(r.Context(), &body); err != nil {
		return err
	}
	w.Header().Add("Vary", "HX-Request")
	return send(w, status, "text/html; charset=utf-8", body.Bytes())
}
