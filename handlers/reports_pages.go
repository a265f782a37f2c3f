package handlers

import (
	"mime"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
	"stallwatch/internal/present/preview"
	"stallwatch/internal/present/render"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

func (s *Server) home(w http.ResponseWriter, r *http.Request) error {
	page, err := s.list(r)
	if err != nil {
		return err
	}
	if isHTMX(r) {
		return sendHTML(w, r, http.StatusOK, views.Entries(page))
	}
	return sendHTML(w, r, http.StatusOK, views.Home(page))
}

// view prepares the request's view of a ready report.
func (s *Server) view(r *http.Request, entry catalog.Entry) (*views.ReportPage, error) {
	computed, err := s.compute(r, entry)
	if err != nil {
		return nil, err
	}
	page := views.NewReportPage(entry, computed, views.ParseView(r.URL.Query()))
	page.Site = s.site(r)
	return page, nil
}

// requestedView is view, for the report that the route names.
func (s *Server) requestedView(r *http.Request) (*views.ReportPage, error) {
	entry, err := s.entry(r)
	if err != nil {
		return nil, err
	}
	return s.view(r, entry)
}

func (s *Server) attachments(r *http.Request, entry catalog.Entry) render.Attachments {
	return func(name string) ([]byte, error) { return s.DB.Attachment(r.Context(), entry.ID, name) }
}

func (s *Server) reportPage(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.entry(r)
	if err != nil {
		return err
	}
	if entry.Status != catalog.Ready {
		return sendHTML(w, r, http.StatusOK, views.Unready(s.site(r), entry, s.Queue.Progress(entry.ID)))
	}
	page, err := s.view(r, entry)
	if err != nil {
		return err
	}
	if err := page.Load(s.attachments(r, entry)); err != nil {
		return err
	}
	if isHTMX(r) {
		w.Header().Set("HX-Push-Url", page.Href())
		return sendHTML(w, r, http.StatusOK, views.ReportBody(page))
	}
	return sendHTML(w, r, http.StatusOK, views.Report(page))
}

func (s *Server) reportProgress(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.entry(r)
	if err != nil || !entry.Status.Pending() {
		// Whatever became of the report, its page says it.
		w.Header().Set("HX-Refresh", "true")
		w.WriteHeader(http.StatusNoContent)
		return nil //nolint:nilerr // see above
	}
	return sendHTML(w, r, http.StatusOK, views.Progress(s.site(r), entry, s.Queue.Progress(entry.ID)))
}

func (s *Server) reportMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, markdownType, []byte(page.Markdown()))
}

func (s *Server) reportPreview(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	image, err := preview.PNG(page.Entry.Name, page.Report)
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

func saveAs(w http.ResponseWriter, fileName string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
}

func (s *Server) reportFile(w http.ResponseWriter, r *http.Request) error {
	page, err := s.requestedView(r)
	if err != nil {
		return err
	}
	files := page.Files()
	at := slices.IndexFunc(files, func(f render.File) bool { return f.Name == chi.URLParam(r, "name") })
	if at < 0 {
		return fault.New(fault.NotFound, "the report has no such file")
	}
	w.Header().Set("Content-Type", files[at].ContentType)
	saveAs(w, files[at].Name)
	return files[at].Write(w, page.Report, s.attachments(r, page.Entry))
}
