package handlers

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/catalog"
	"stallwatch/views"
)

const maxEdit = 64 << 10

func invalid(err error) error {
	if problem, ok := errors.AsType[catalog.InvalidError](err); ok {
		return refusal{http.StatusBadRequest, problem.Error()}
	}
	return err
}

// patchReport changes the fields that the body has.
func (s *Server) patchReport(w http.ResponseWriter, r *http.Request) error {
	var patch struct {
		Name, Note *string
		Tags       *[]string
	}
	body := json.NewDecoder(io.LimitReader(r.Body, maxEdit))
	body.DisallowUnknownFields()
	if err := body.Decode(&patch); err != nil {
		return refusal{http.StatusBadRequest, `the body must be JSON with any of "name", "tags" and "note": ` + err.Error()}
	}
	entry, err := s.DB.Describe(r.Context(), chi.URLParam(r, "id"), func(e catalog.Entry) catalog.About {
		return catalog.About{Name: *cmp.Or(patch.Name, &e.Name), Tags: *cmp.Or(patch.Tags, &e.Tags), Note: *cmp.Or(patch.Note, &e.Note)}
	})
	if err != nil {
		return invalid(err)
	}
	return sendJSON(w, http.StatusOK, s.entryJSON(r, entry))
}

func (s *Server) editReport(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxEdit)
	if r.ParseForm() != nil {
		return refusal{http.StatusBadRequest, "the form is too large, or damaged"}
	}
	entry, err := s.DB.Describe(r.Context(), chi.URLParam(r, "id"), func(catalog.Entry) catalog.About {
		return catalog.About{Name: r.PostForm.Get("name"), Tags: r.PostForm["tags"], Note: r.PostForm.Get("note")}
	})
	switch {
	case err != nil:
		return invalid(err)
	case isHTMX(r):
		w.Header().Set("HX-Redirect", views.ReportPath(entry.ID))
		w.WriteHeader(http.StatusNoContent)
	default:
		http.Redirect(w, r, views.ReportPath(entry.ID), http.StatusSeeOther)
	}
	return nil
}
