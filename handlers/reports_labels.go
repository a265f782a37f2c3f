package handlers

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

func (s *Server) getLabels(w http.ResponseWriter, r *http.Request) error {
	labelling, err := s.DB.Labelling(r.Context(), chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, map[string]any{"labels": labelling.List()})
}

// putLabels replaces the labels that were added to a report, and answers with the report that they give.
func (s *Server) putLabels(w http.ResponseWriter, r *http.Request) error {
	labels, err := settings.ParseLabels(r.Body)
	if err != nil {
		return err
	}
	if err := s.relabel(r, func(l *catalog.Labelling) { l.Labels = labels }); err != nil {
		return err
	}
	return s.getReport(w, r)
}

// addLabel takes one label from the page's form. What a person types there outranks what the rows say.
func (s *Server) addLabel(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	var label filelabel.Label
	for _, field := range filelabel.Fields {
		if err := label.Set(field, form.Get(field)); err != nil {
			return err
		}
	}
	label.Overrides = label.HasNames()
	if err := label.Check(); err != nil {
		return err
	}
	if err := s.relabel(r, func(l *catalog.Labelling) { l.Add(label) }); err != nil {
		return err
	}
	if isFromScript(r) {
		return sendNothing(w)
	}
	return goTo(w, r, views.ReportPath(chi.URLParam(r, "id"))+"#sources")
}

func (s *Server) removeLabel(w http.ResponseWriter, r *http.Request) error {
	if err := s.relabel(r, func(l *catalog.Labelling) { l.Remove(chi.URLParam(r, "key")) }); err != nil {
		return err
	}
	return sendNothing(w)
}

func (s *Server) relabel(r *http.Request, change func(*catalog.Labelling)) error {
	entry, err := s.readyEntry(r)
	if err != nil {
		return err
	}
	return s.Queue.Relabel(r.Context(), entry, change)
}

// settingsFile sends the stallwatch.json that, packed with the bundle, gives this report anywhere.
func (s *Server) settingsFile(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.readyEntry(r)
	if err != nil {
		return err
	}
	f, err := s.DB.Facts(r.Context(), entry.ID)
	if err != nil {
		return err
	}
	if f.Version < facts.VersionWithLabels {
		return fault.New(fault.NotReady, "an earlier release read this bundle, and did not keep its labels; rebuild the report first")
	}
	content, err := f.Settings.File()
	if err != nil {
		return err
	}
	saveAs(w, "stallwatch.json")
	return send(w, http.StatusOK, "application/json", content)
}

// adoptBaseline serves bytes that come again with a baseline which their report lacks. It may be a
// folder such as run1, that the first reading took for a repeat. If it is not, the report stays as it was.
func (s *Server) adoptBaseline(r *http.Request, entry catalog.Entry) (catalog.Entry, error) {
	baseline := r.URL.Query().Get("baseline")
	if baseline == "" || entry.Status != catalog.Ready {
		return entry, nil
	}
	f, err := s.facts(r.Context(), entry)
	if err != nil {
		return entry, err
	}
	if _, err := report.New(f, report.Options{Baseline: baseline}); !fault.Is(err, fault.Invalid) {
		return entry, err
	}
	if err := s.Queue.TryBaseline(r.Context(), entry, baseline); err != nil {
		return entry, err
	}
	return s.DB.Entry(r.Context(), entry.ID)
}
