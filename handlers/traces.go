package handlers

import (
	"io"
	"net/http"
	"path"
	"strconv"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/fault"
	"stallwatch/views"
)

// requestedTrace finds the opened trace that the route names by its place in the report.
func (s *Server) requestedTrace(r *http.Request) (page *views.ReportPage, index int, err error) {
	page, err = s.requestedView(r)
	if err != nil {
		return nil, 0, err
	}
	index, err = strconv.Atoi(chi.URLParam(r, "trace"))
	if traces := page.Report.Traces; err != nil || index < 0 || index >= len(traces) || !traces[index].Opened {
		return nil, 0, fault.New(fault.NotFound, "the report has no such trace")
	}
	return page, index, nil
}

func (s *Server) tracePage(w http.ResponseWriter, r *http.Request) error {
	parent, index, err := s.requestedTrace(r)
	if err != nil {
		return err
	}
	page, err := views.NewTracePage(parent, index, s.attachments(r, parent.Entry), r.URL.Query())
	if err != nil {
		return err
	}
	return sendResult(w, r, page, views.Trace(page))
}

// traceDownload never serves the uploaded file, which may be damaged or hold the profiled process's environment.
func (s *Server) traceDownload(w http.ResponseWriter, r *http.Request) error {
	page, index, err := s.requestedTrace(r)
	if err != nil {
		return err
	}
	trace := page.Report.Traces[index].Path
	packed, err := s.Queue.Trace(r.Context(), page.Entry, trace)
	if err != nil {
		return err
	}
	defer packed.Close()
	w.Header().Set("Content-Type", "application/gzip")
	saveAs(w, path.Base(trace)+".perfetto.json.gz")
	_, _ = io.Copy(w, packed) // it fails if the client has gone
	return nil
}
