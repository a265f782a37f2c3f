package handlers

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
	"stallwatch/views"
)

// runHead is what the API says of a run beside its figures.
type runHead struct {
	Name    string    `json:"name"`
	URL     string    `json:"url"`
	Created time.Time `json:"created_at"`
	Contact time.Time `json:"contact_at"`
}

type runBody struct {
	runHead
	*goodput.Summary
}

func (s *Server) runHead(r *http.Request, e runs.Entry) runHead {
	return runHead{e.Name, s.origin(r).String() + views.RunPath(e.Name), e.Created, e.Contact}
}

func runName(r *http.Request) string { return pathName(r, "run") }

func (s *Server) postRecords(w http.ResponseWriter, r *http.Request) error {
	if err := span.CheckRunName(runName(r)); err != nil {
		return fault.New(fault.Invalid, "%s", err.Error())
	}
	var reply span.Reply
	err := s.withRecords(r, func(lines []byte) (err error) {
		reply, err = s.Runs.Post(r.Context(), runName(r), lines)
		return err
	})
	if err != nil {
		return err
	}
	reply.Profile, err = s.DB.ProfileRequest(r.Context(), runName(r))
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, reply)
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.Runs.Read(r.Context(), runName(r), false)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, runBody{s.runHead(r, run.Entry), run.Summary})
}

func (s *Server) runEvents(w http.ResponseWriter, r *http.Request) error {
	run, err := s.Runs.Read(r.Context(), runName(r), true)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, map[string]any{"events": append([]goodput.Event{}, run.Detail.Events...), "count": run.Detail.EventCount})
}

// runList reads the page of runs that ?q=, ?tag=, ?status= and ?page= ask for.
func (s *Server) runList(r *http.Request) (page views.RunsPage, err error) {
	number, err := pageNumber(r)
	if err != nil {
		return page, err
	}
	page = views.RunsPage{Origin: s.origin(r).String(), Search: r.URL.Query().Get("q"), Number: number}
	page.Tags, err = requestedTags(r)
	if err != nil {
		return page, err
	}
	page.Status = r.URL.Query().Get("status")
	if page.Status != "" && !slices.Contains(views.RunStatuses, page.Status) {
		return page, fault.InField("status", "status must be one of %s", strings.Join(views.RunStatuses, ", "))
	}
	query := runs.Query{Text: page.Search, Tags: page.Tags, Status: goodput.Status(page.Status), Offset: (page.Number - 1) * pageSize, Limit: pageSize}
	page.Entries, page.More, err = s.Runs.List(r.Context(), query)
	return page, err
}

func (s *Server) listRuns(w http.ResponseWriter, r *http.Request) error {
	page, err := s.runList(r)
	if err != nil {
		return err
	}
	type listed struct {
		runHead
		*runs.Headline
	}
	body := struct {
		Runs     []listed `json:"runs"`
		NextPage *int     `json:"next_page"`
	}{Runs: []listed{}, NextPage: nextPage(page.Number, page.More)}
	for _, entry := range page.Entries {
		body.Runs = append(body.Runs, listed{s.runHead(r, entry), entry.Headline})
	}
	return sendJSON(w, http.StatusOK, body)
}

func (s *Server) deleteRun(w http.ResponseWriter, r *http.Request) error {
	if err := s.Runs.Delete(r.Context(), runName(r)); err != nil {
		return err
	}
	return sendGone(w, r, "/runs")
}

// comparedRuns reads the runs that ?base= and ?head= name.
func (s *Server) comparedRuns(r *http.Request) (*views.RunComparisonPage, error) {
	base, err := s.runNamedBy(r, "base")
	if err != nil {
		return nil, err
	}
	head, err := s.runNamedBy(r, "head")
	if err != nil {
		return nil, err
	}
	return &views.RunComparisonPage{Site: s.site(r), Base: base, Head: head, Comparison: goodput.Compare(base.Summary, head.Summary)}, nil
}

func (s *Server) runNamedBy(r *http.Request, parameter string) (runs.Run, error) {
	name := r.URL.Query().Get(parameter)
	if name == "" {
		return runs.Run{}, fault.New(fault.Invalid, "choose two runs, as base and head")
	}
	run, err := s.Runs.Read(r.Context(), name, false)
	if errors.Is(err, runs.ErrNotFound) {
		return run, fault.New(fault.NotFound, "%v: %s", err, name)
	}
	return run, err
}

func (s *Server) getRunComparison(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparedRuns(r)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, struct {
		URL string `json:"url"`
		*goodput.Comparison
		Differences []rundoc.Difference `json:"differences"`
		Base        runBody             `json:"base"`
		Head        runBody             `json:"head"`
	}{
		page.Link(), page.Comparison, rundoc.Differences(page.Base.Summary, page.Head.Summary),
		runBody{s.runHead(r, page.Base.Entry), page.Base.Summary}, runBody{s.runHead(r, page.Head.Entry), page.Head.Summary},
	})
}
