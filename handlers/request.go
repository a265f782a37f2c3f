package handlers

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/fault"
)

// maxForm bounds every body that is neither a bundle nor records.
const maxForm = 64 << 10

// isFromScript reports whether one of our pages sent the request while it stays open.
func isFromScript(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

// isFromBrowser reports whether a person will see the response as a page.
func isFromBrowser(r *http.Request) bool {
	return r.Header.Get("Authorization") == "" && !isAPI(r) && strings.Contains(r.Header.Get("Accept"), "text/html")
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

// pathName is a parameter that may hold any text. Where a path has an escaped slash, chi leaves all of it escaped.
func pathName(r *http.Request, parameter string) string {
	name := chi.URLParam(r, parameter)
	if unescaped, err := url.PathUnescape(name); err == nil && r.URL.RawPath != "" {
		return unescaped
	}
	return name
}

// wholeNumber reads a parameter that may be left out.
func wholeNumber(r *http.Request, name string, otherwise, least, most int64) (int64, error) {
	given := r.URL.Query().Get(name)
	if given == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(given, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fault.InField(name, "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

const (
	pageSize = 50
	maxPage  = 1_000_000
)

func pageNumber(r *http.Request) (int, error) {
	number, err := wholeNumber(r, "page", 1, 1, maxPage)
	return int(number), err
}

func nextPage(number int, more bool) *int {
	if !more {
		return nil
	}
	return new(number + 1)
}

func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return nil, fault.New(fault.Invalid, "the form is too large, or damaged")
	}
	return r.PostForm, nil
}

// readJSON takes an empty body as an empty object. fields names those of into, for the error.
func readJSON(r *http.Request, into any, fields string) error {
	body := json.NewDecoder(io.LimitReader(r.Body, maxForm))
	body.DisallowUnknownFields()
	if err := body.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fault.New(fault.Invalid, "the body must be JSON with %s: %v", fields, err)
	}
	return nil
}
