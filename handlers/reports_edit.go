package handlers

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

// patchReport changes the fields that the body has.
func (s *Server) patchReport(w http.ResponseWriter, r *http.Request) error {
	var patch struct {
		Name, Note *string
		Tags       *[]string
	}
	if err := readJSON(r, &patch, `any of "name", "tags" and "note"`); err != nil {
		return err
	}
	entry, err := s.DB.Describe(r.Context(), chi.URLParam(r, "id"), func(e catalog.Entry) catalog.About {
		return catalog.About{Name: *cmp.Or(patch.Name, &e.Name), Tags: *cmp.Or(patch.Tags, &e.Tags), Note: *cmp.Or(patch.Note, &e.Note)}
	})
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, s.entryJSON(r, entry))
}

// editReport changes the fields that were edited, so that a page opened earlier cannot undo another person's change.
func (s *Server) editReport(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	wasEdited := func(field string) bool {
		return form.Has(field) && !slices.Equal(form[field], form["shown_"+field])
	}
	entry, err := s.DB.Describe(r.Context(), chi.URLParam(r, "id"), func(e catalog.Entry) catalog.About {
		about := e.About
		if wasEdited("name") {
			about.Name = form.Get("name")
		}
		if wasEdited("tags") {
			about.Tags = form["tags"]
		}
		if wasEdited("note") {
			about.Note = form.Get("note")
		}
		return about
	})
	switch {
	case err != nil:
		return err
	case isFromScript(r):
		return sendNothing(w)
	}
	return goTo(w, r, views.ReportPath(entry.ID))
}

// chooseColumn takes the column of a manifest's durations from the page's form.
func (s *Server) chooseColumn(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	entry, err := s.entry(r)
	if err != nil {
		return err
	}
	if err := s.Queue.ChooseColumn(r.Context(), entry, form.Get("column")); err != nil {
		return err
	}
	return goTo(w, r, views.ReportPath(entry.ID))
}
