package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"

	"stallwatch/internal/demo"
	"stallwatch/internal/fault"
	"stallwatch/internal/present/preview"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
	"stallwatch/views"
)

func (s *Server) runsPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runList(r)
	if err != nil {
		return err
	}
	page.Base = r.URL.Query().Get("base")
	page.Head = r.URL.Query().Get("head")
	page.Comparable, err = s.comparableRuns(r.Context(), page)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.Runs(page))
}

// comparableRuns names the newest runs, then those that are listed, then the chosen ones if they still exist.
func (s *Server) comparableRuns(ctx context.Context, page views.RunsPage) ([]string, error) {
	newest, err := s.DB.Runs(ctx, runs.Query{Limit: pageSize})
	if err != nil {
		return nil, err
	}
	entries := slices.Concat(newest, page.Entries)
	for _, chosen := range []string{page.Head, page.Base} {
		entry, err := s.DB.Run(ctx, chosen)
		if errors.Is(err, runs.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	var names []string
	for _, entry := range entries {
		if !slices.Contains(names, entry.Name) {
			names = append(names, entry.Name)
		}
	}
	return names, nil
}

func (s *Server) postSampleRun(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.Runs.Post(r.Context(), demo.RunName, demo.Run()); err != nil {
		return err
	}
	return goTo(w, r, views.RunPath(demo.RunName))
}

func (s *Server) runView(r *http.Request, detailed bool) (*views.RunPage, error) {
	run, err := s.Runs.Read(r.Context(), runName(r), detailed)
	return &views.RunPage{Site: s.site(r), Run: run}, err
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runView(r, true)
	if err != nil {
		return err
	}
	page.Profiles, err = s.profilesOf(r, page.Entry)
	if err != nil {
		return err
	}
	if isFromScript(r) && r.URL.Query().Get("seen") == page.Edition() {
		return sendNothing(w)
	}
	return sendResult(w, r, page, views.Run(page))
}

func (s *Server) runMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runView(r, false)
	if err != nil {
		return err
	}
	return sendMarkdown(w, page)
}

func (s *Server) runPreview(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runView(r, false)
	if err != nil {
		return err
	}
	image, err := preview.AnswerPNG(string(page.Summary.Status)+" · "+page.Entry.Name, page.Document().Answer)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, "image/png", image)
}

func (s *Server) runTrace(w http.ResponseWriter, r *http.Request) error {
	first, err := wholeNumber(r, "from", math.MinInt64, -span.MaxStep, span.MaxStep)
	if err != nil {
		return err
	}
	last, err := wholeNumber(r, "to", math.MaxInt64, -span.MaxStep, span.MaxStep)
	if err != nil {
		return err
	}
	if last < first {
		return fault.InField("to", "the last step cannot come before the first")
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
	saveAs(w, runName(r)+".trace.json")
	return send(w, http.StatusOK, "application/json", body)
}

func (s *Server) runComparisonPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparedRuns(r)
	if err != nil {
		return err
	}
	return sendResult(w, r, page, views.RunComparison(page))
}

func (s *Server) runComparisonMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparedRuns(r)
	if err != nil {
		return err
	}
	return sendMarkdown(w, page)
}
