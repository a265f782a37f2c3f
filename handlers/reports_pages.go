package handlers

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/preview"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

func (s *Server) home(w http.ResponseWriter, r *http.Request) error {
	page, err := s.list(r)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.Home(page))
}

// view prepares the request's view of a ready report.
func (s *Server) view(r *http.Request, entry catalog.Entry) (*views.ReportPage, error) {
	computed, err := s.compute(r, entry)
	if err != nil {
		return nil, err
	}
	return views.NewReportPage(s.site(r), entry, computed, reportdoc.ParseView(r.URL.Query())), nil
}

// requestedView is view, for the report that the route names.
func (s *Server) requestedView(r *http.Request) (*views.ReportPage, error) {
	entry, err := s.entry(r)
	if err != nil {
		return nil, err
	}
	return s.view(r, entry)
}

func (s *Server) attachments(r *http.Request, entry catalog.Entry) files.Attachments {
	return func(name string) ([]byte, error) { return s.DB.Attachment(r.Context(), entry.ID, name) }
}

func (s *Server) reportPage(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.entry(r)
	if err != nil {
		return err
	}
	if entry.Status.Pending() {
		if stuck := s.Queue.Stuck(); stuck != nil {
			entry.Error = stuck.Message
		}
		return sendHTML(w, r, http.StatusOK, views.Pending(s.site(r), entry, s.Queue.Progress(entry.ID)))
	}
	if entry.Status == catalog.Failed {
		return sendHTML(w, r, http.StatusOK, views.Unusable(s.site(r), entry))
	}
	page, err := s.view(r, entry)
	if err != nil {
		return err
	}
	if err := page.Load(s.attachments(r, entry)); err != nil {
		return err
	}
	page.ProfileOf, err = s.DB.ProfileOfReport(r.Context(), entry.ID)
	if err != nil {
		return err
	}
	page.WasKnown = r.URL.Query().Has("again")
	if auth.From(r.Context()).Role >= auth.Writer {
		labelling, err := s.DB.Labelling(r.Context(), entry.ID)
		if err != nil {
			return err
		}
		page.OfferRelabelling(labelling.Labels)
	}
	return sendResult(w, r, page, views.Report(page))
}

// reportProgress leads to the report's page, which shows the progress.
func reportProgress(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, r, strings.TrimSuffix(r.URL.EscapedPath(), "/progress"))
}

func (s *Server) reportMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	return sendMarkdown(w, page)
}

func (s *Server) reportPreview(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	image, err := preview.PNG(page.Entry.Name, page.Report.Report)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, "image/png", image)
}

func (s *Server) reportExport(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	if err := page.Load(s.attachments(r, page.Entry)); err != nil {
		return err
	}
	saveAs(w, page.Entry.Name+".html")
	// The file goes to people who have not signed in.
	return sendHTML(w, r.WithContext(auth.With(r.Context(), auth.Caller{})), http.StatusOK, views.Export(page))
}

func (s *Server) reportFile(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	offered := page.Files()
	at := slices.IndexFunc(offered, func(f files.Download) bool { return f.Name == chi.URLParam(r, "name") })
	if at < 0 {
		return fault.New(fault.NotFound, "the report has no such file")
	}
	w.Header().Set("Content-Type", offered[at].ContentType)
	saveAs(w, offered[at].Name)
	return offered[at].Write(w, page.Report.Report, s.attachments(r, page.Entry))
}
