package handlers

import (
	"bytes"
	"mime"
	"net/http"

	"github.com/a-h/templ"

	"stallwatch/internal/fault"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
)

// goTo takes a browser to another page, after a form was sent.
func goTo(w http.ResponseWriter, r *http.Request, path string) error {
	if isFromScript(r) {
		w.Header().Set("HX-Redirect", path)
		return sendNothing(w)
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil
}

// sendGone answers a deletion, and takes the page that asked for it elsewhere.
func sendGone(w http.ResponseWriter, r *http.Request, next string) error {
	if isFromScript(r) {
		w.Header().Set("HX-Redirect", next)
	}
	return sendNothing(w)
}

// sendNothing answers a change that leaves the browser where it is. A page's script then refreshes the page.
func sendNothing(w http.ResponseWriter) error {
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
	if err := files.JSON(&body, value); err != nil {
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
	// Back asks the server again, so that it never shows what has since been deleted, or a token's secret.
	w.Header().Set("Cache-Control", "private, no-store")
	return send(w, status, "text/html; charset=utf-8", body.Bytes())
}

// result is a page that shows a document.
type result interface{ Document() *present.Document }

// sendResult sends a result's page, or with ?csv= one of its tables.
func sendResult(w http.ResponseWriter, r *http.Request, shown result, page templ.Component) error {
	id := r.URL.Query().Get("csv")
	if id == "" {
		return sendHTML(w, r, http.StatusOK, page)
	}
	table := shown.Document().Table(id)
	if table == nil {
		return fault.New(fault.NotFound, "the page has no such table")
	}
	var body bytes.Buffer
	if err := table.CSV(&body); err != nil {
		return err
	}
	saveAs(w, id+".csv")
	return send(w, http.StatusOK, "text/csv; charset=utf-8", body.Bytes())
}

func sendMarkdown(w http.ResponseWriter, shown result) error {
	return send(w, http.StatusOK, "text/markdown; charset=utf-8", []byte(shown.Document().Markdown()))
}

func saveAs(w http.ResponseWriter, fileName string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
}
