package handlers

import (
	"encoding/json"
	"math"
	"mime"
	"net/http"

	"stallwatch/internal/demo"
	"stallwatch/internal/training/span"
	"stallwatch/views"
)

const markdownType = "text/markdown; charset=utf-8"

func (s *Server) runsPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runList(r)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.Runs(page))
}

func (s *Server) postSampleRun(w http.ResponseWriter, r *http.Request) error {
	_, err := s.Runs.Post(r.Context(), demo.RunName, demo.Run())
	if err == nil {
		http.Redirect(w, r, views.RunPath(demo.RunName), http.StatusSeeOther)
	}
	return err
}

func (s *Server) runView(r *http.Request, detailed bool) (*views.RunPage, error) {
	run, err := s.Runs.Read(r.Context(), runName(r), detailed)
	return &views.RunPage{Site: s.site(r), Run: run}, err
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runView(r, true)
	switch {
	case err != nil:
		return err
	case !isHTMX(r):
		return sendHTML(w, r, http.StatusOK, views.Run(page))
	case r.URL.Query().Get("seen") == page.Edition():
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return sendHTML(w, r, http.StatusOK, views.RunBody(page))
}

func (s *Server) runMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runView(r, false)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, markdownType, []byte(page.Markdown()))
}

func (s *Server) runTrace(w http.ResponseWriter, r *http.Request) error {
	first, err := wholeNumber(r, "from", math.MinInt64, -span.MaxStep, span.MaxStep)
	if err != nil {
		return err
	}
	last, err := wholeNumber(r, "to", math.MaxInt64, max(first, -span.MaxStep), span.MaxStep)
	if err != nil {
		return err
	}
	rank, err := wholeNumber(r, "rank", -1, 0, span.MaxRank)
	if err != nil {
		return err
	}
	trace, err := s.Runs.Trace(r.Context(), runName(r), first, last, int(rank))
	if err != nil {
		return err
	}
	body, err := json.Marshal(trace)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": runName(r) + ".trace.json"}))
	return send(w, http.StatusOK, "application/json", body)
}

func (s *Server) runComparisonPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparedRuns(r)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.RunComparison(page))
}

func (s *Server) runComparisonMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparedRuns(r)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, markdownType, []byte(page.Markdown()))
}
