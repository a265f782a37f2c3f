package handlers

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"stallwatch/internal/auth"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/present/render"
	"stallwatch/internal/report"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/ingest"
	"stallwatch/views"
)

// refusal is an error that the client may read, with its status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func (s *Server) handle(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			s.fail(w, r, err)
		}
	}
}

// classify gives an error its status. One that it does not know is the server's own, and is not shown.
func classify(err error) refusal {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the upload is over this server's limit of %s (--max-upload)", figure.Bytes(tooLarge.Limit))}
	}
	if over, ok := errors.AsType[*limit.Error](err); ok {
		return refusal{http.StatusRequestEntityTooLarge, over.Error()}
	}
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	if option, ok := errors.AsType[*report.OptionError](err); ok {
		return refusal{http.StatusBadRequest, option.Error()}
	}
	if invalid, ok := errors.AsType[catalog.InvalidError](err); ok {
		return refusal{http.StatusBadRequest, invalid.Error()}
	}
	if invalid, ok := errors.AsType[auth.InvalidError](err); ok {
		return refusal{http.StatusBadRequest, invalid.Error()}
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return refusal{http.StatusNotFound, catalog.ErrNotFound.Error()}
	case errors.Is(err, runs.ErrNotFound), errors.Is(err, goodput.ErrNoSteps), errors.Is(err, auth.ErrUnknownToken), errors.Is(err, auth.ErrUnknownShare):
		return refusal{http.StatusNotFound, err.Error()}
	case errors.Is(err, goodput.ErrTooLarge):
		return refusal{http.StatusBadRequest, err.Error()}
	case errors.Is(err, ingest.ErrEmpty):
		return refusal{http.StatusUnprocessableEntity, ingest.ErrEmpty.Error()}
	case errors.Is(err, catalog.ErrExpired), errors.Is(err, runs.ErrExpired), errors.Is(err, blob.ErrMissing):
		return refusal{http.StatusGone, err.Error()}
	case errors.Is(err, blob.ErrUnreachable):
		return refusal{http.StatusServiceUnavailable, "the bucket that holds the archive cannot be reached"}
	case limit.IsDiskFull(err):
		return refusal{http.StatusInsufficientStorage, "the server's disk is full, and this was not stored"}
	}
	return refusal{http.StatusInternalServerError, "the server failed; its log has the cause"}
}

// fail is the one place where an error becomes a response.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := classify(err)
	if problem.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Log.Error("request failed", "method", r.Method, "path", loggedPath(r), "error", err)
	}
	switch {
	case isAPI(r):
		err = sendJSON(w, problem.status, map[string]string{"error": problem.message})
	case isHTMX(r):
		w.Header().Set("HX-Retarget", "#flash")
		w.Header().Set("HX-Reswap", "innerHTML")
		w.Header().Set("HX-Push-Url", "false")
		err = sendHTML(w, r, problem.status, views.Notice(problem.message))
	case problem.status == http.StatusUnauthorized && r.Method == http.MethodGet:
		http.Error(w, problem.message, problem.status) // a browser was sent to sign in, so this is a program
		return
	default:
		back := "/"
		if isShared(r) {
			back = ""
		} else if strings.Contains(r.URL.Path, "/runs") {
			back = "/runs"
		}
		if _, isOption := errors.AsType[*report.OptionError](err); isOption {
			back = r.URL.EscapedPath()
		}
		err = sendHTML(w, r, problem.status, views.Problem(http.StatusText(problem.status), problem.message, back))
	}
	if err != nil {
		http.Error(w, problem.message, problem.status)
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
