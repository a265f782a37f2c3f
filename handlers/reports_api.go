package handlers

import (
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/facts"
	"stallwatch/internal/fault"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

// reportBody is a report in the API. The report's own fields are there once it is ready, and not in lists.
type reportBody struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Tags     []string       `json:"tags"`
	Note     report.Label   `json:"note"`
	URL      string         `json:"url"`
	Status   catalog.Status `json:"status"`
	Error    report.Label   `json:"error"`
	Progress *float64       `json:"progress"`
	Created  time.Time      `json:"created_at"`
	Measured time.Time      `json:"measured_at"`
	// WasKnown is set in the answer to an upload of bytes that were sent before.
	WasKnown bool            `json:"uploaded_before,omitempty"`
	By       report.Label    `json:"uploaded_by"`
	Size     int64           `json:"size"`
	Verdict  *report.Verdict `json:"verdict"`
	// ProfileOf is there if the report is a profile of a live run.
	ProfileOf *profiledRun `json:"profile_of,omitempty"`
	*report.Report
}

func (s *Server) entryJSON(r *http.Request, e catalog.Entry) reportBody {
	body := reportBody{
		ID: e.ID, Name: e.Name, Tags: e.Tags, Note: report.Label(e.Note), URL: s.origin(r).String() + views.ReportPath(e.ID), Status: e.Status,
		Error: report.Label(e.Error), Created: e.Created, Measured: e.Measured, By: report.Label(e.UploadedBy), Size: e.Size, Verdict: e.Verdict,
	}
	if e.Status.Pending() {
		body.Progress = new(s.Queue.Progress(e.ID))
		if stuck := s.Queue.Stuck(); stuck != nil {
			body.Error = report.Label(stuck.Message)
		}
	}
	return body
}

func (s *Server) reportJSON(r *http.Request, e catalog.Entry) (reportBody, error) {
	body := s.entryJSON(r, e)
	if e.Status != catalog.Ready {
		return body, nil
	}
	computed, err := s.compute(r, e)
	if err != nil {
		return body, err
	}
	body.Report = computed
	body.Verdict = &computed.Verdict
	body.ProfileOf, err = s.profiledRunOf(r, e.ID)
	return body, err
}

// compute gives a ready report in the request's view.
func (s *Server) compute(r *http.Request, e catalog.Entry) (*report.Report, error) {
	f, err := s.facts(r.Context(), e)
	if err != nil {
		return nil, err
	}
	return report.New(f, reportdoc.ParseView(r.URL.Query()).Options)
}

// facts returns those of a ready report, or says why it has none.
func (s *Server) facts(ctx context.Context, e catalog.Entry) (*facts.Facts, error) {
	if err := checkReady(e); err != nil {
		return nil, err
	}
	return s.DB.Facts(ctx, e.ID)
}

func (s *Server) entry(r *http.Request) (catalog.Entry, error) {
	return s.DB.Entry(r.Context(), chi.URLParam(r, "id"))
}

func (s *Server) readyEntry(r *http.Request) (catalog.Entry, error) {
	entry, err := s.entry(r)
	if err != nil {
		return entry, err
	}
	return entry, checkReady(entry)
}

func checkReady(e catalog.Entry) error {
	if e.Status == catalog.Failed {
		return fault.New(fault.Unusable, "the bundle cannot be used: %s", e.Error)
	}
	if e.Status.Pending() {
		return fault.New(fault.NotReady, "the report is not ready yet")
	}
	return nil
}

func (s *Server) getReport(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.entry(r)
	if err != nil {
		return err
	}
	body, err := s.reportJSON(r, entry)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, body)
}

// list reads the page of entries that ?q=, ?tag= and ?page= ask for.
func (s *Server) list(r *http.Request) (page views.HomePage, err error) {
	page = views.HomePage{Origin: s.origin(r).String(), Filter: views.ParseFilter(r.URL.Query())}
	page.Number, err = pageNumber(r)
	if err != nil {
		return page, err
	}
	page.Entries, page.More, err = s.DB.Entries(r.Context(), catalog.Query{Text: page.Search, Tags: page.Tags, Offset: (page.Number - 1) * pageSize, Limit: pageSize})
	return page, err
}

func (s *Server) listReports(w http.ResponseWriter, r *http.Request) error {
	page, err := s.list(r)
	if err != nil {
		return err
	}
	body := struct {
		Reports  []reportBody `json:"reports"`
		NextPage *int         `json:"next_page"`
	}{Reports: []reportBody{}, NextPage: nextPage(page.Number, page.More)}
	for _, entry := range page.Entries {
		body.Reports = append(body.Reports, s.entryJSON(r, entry))
	}
	return sendJSON(w, http.StatusOK, body)
}

func (s *Server) deleteReport(w http.ResponseWriter, r *http.Request) error {
	if err := s.Queue.Delete(r.Context(), chi.URLParam(r, "id")); err != nil {
		return err
	}
	return sendGone(w, r, "/")
}
