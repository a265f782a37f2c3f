package handlers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/auth"
	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
	"stallwatch/internal/upload/ingest"
	"stallwatch/views"
)

const (
	listedProfiles = 50
	// tracesAtOnce bounds the memory for traces that are arriving. A job's ranks all send theirs at the same moment.
	tracesAtOnce = 4
)

func (s *Server) profileRoutes(r chi.Router) {
	r.Post("/runs/{run}/profiles", s.handle(s.profileForm))
	r.Post("/api/v1/runs/{run}/profiles", s.handle(s.askForProfile))
	r.Get("/api/v1/runs/{run}/profiles", s.handle(s.listProfiles))
	r.Get("/api/v1/runs/{run}/profiles/{profile}", s.handle(s.getProfile))
	r.Post("/api/v1/runs/{run}/profiles/{profile}/answers", s.handle(s.answerProfile(make(chan struct{}, tracesAtOnce))))
}

// SubmitProfile is the profiles.Submit of this server's queue.
func (s *Server) SubmitProfile(ctx context.Context, bundle profiles.Bundle) (reportID string, err error) {
	entry, _, err := s.Queue.Submit(ctx, ingest.Upload{Name: bundle.Name, FileName: "profile.tar", Tags: bundle.Tags, By: bundle.By, Body: bundle.Body})
	return entry.ID, err
}

type profileBody struct {
	profiles.Profile
	ReportID  report.Label `json:"report_id"`
	ReportURL report.Label `json:"report_url"`
}

func (s *Server) profileJSON(r *http.Request, p profiles.Profile) profileBody {
	body := profileBody{Profile: p, ReportID: report.Label(p.ReportID)}
	if p.ReportID != "" {
		body.ReportURL = report.Label(s.origin(r).String() + views.ReportPath(p.ReportID))
	}
	return body
}

// ask takes the number of steps as text, which may be empty.
func (s *Server) ask(r *http.Request, steps string) (profiles.Profile, error) {
	count, _ := strconv.ParseInt(cmp.Or(steps, strconv.Itoa(profiles.DefaultSteps)), 10, 64) // Ask refuses what an error gives
	return s.Profiles.Ask(r.Context(), runName(r), count, auth.From(r.Context()).Name)
}

func (s *Server) profileForm(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	if _, err := s.ask(r, form.Get("steps")); err != nil {
		return err
	}
	if isFromScript(r) {
		return sendNothing(w)
	}
	return goTo(w, r, views.RunPath(runName(r))+"#profiles")
}

func (s *Server) askForProfile(w http.ResponseWriter, r *http.Request) error {
	var wanted struct {
		Steps *int64 `json:"steps"`
	}
	if err := readJSON(r, &wanted, `"steps", or empty`); err != nil {
		return err
	}
	steps := r.URL.Query().Get("steps")
	if wanted.Steps != nil {
		steps = strconv.FormatInt(*wanted.Steps, 10)
	}
	p, err := s.ask(r, steps)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusAccepted, s.profileJSON(r, p))
}

// profilesOf is empty for a guest, whose link does not open their reports.
func (s *Server) profilesOf(r *http.Request, run runs.Entry) ([]profiles.Profile, error) {
	if shareOf(r) != nil {
		return nil, nil
	}
	list, err := s.DB.ProfilesOfRun(r.Context(), run.ID, listedProfiles)
	for i := range list {
		list[i] = s.Profiles.WithTrouble(list[i])
	}
	return list, err
}

func (s *Server) listProfiles(w http.ResponseWriter, r *http.Request) error {
	run, err := s.DB.Run(r.Context(), runName(r))
	if err != nil {
		return err
	}
	list, err := s.profilesOf(r, run)
	if err != nil {
		return err
	}
	bodies := []profileBody{}
	for _, p := range list {
		bodies = append(bodies, s.profileJSON(r, p))
	}
	return sendJSON(w, http.StatusOK, map[string]any{"profiles": bodies})
}

// profileID is 0, which no profile has, if the path holds no number.
func profileID(r *http.Request) int64 {
	id, _ := strconv.ParseInt(chi.URLParam(r, "profile"), 10, 64)
	return id
}

func (s *Server) getProfile(w http.ResponseWriter, r *http.Request) error {
	p, err := s.Profiles.Get(r.Context(), runName(r), profileID(r))
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, s.profileJSON(r, p))
}

// answerProfile takes one rank's answer in the query, and its trace as the body.
func (s *Server) answerProfile(turns chan struct{}) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		query := r.URL.Query()
		round, badRound := wholeNumber(r, "round", 0, 1, span.MaxStep)
		rank, badRank := wholeNumber(r, "rank", 0, 0, span.MaxRank)
		if err := errors.Join(badRound, badRank); err != nil {
			return err
		}
		if r.ContentLength != 0 {
			select {
			case turns <- struct{}{}:
				defer func() { <-turns }()
			case <-r.Context().Done():
				return r.Context().Err()
			}
		}
		trace, err := io.ReadAll(io.LimitReader(senderReader{r.Body}, span.MaxTrace+1))
		if err != nil {
			return err
		}
		if len(trace) > span.MaxTrace {
			return fault.New(fault.OverLimit, "a rank's trace may have %s; ask for fewer steps", figure.Bytes(span.MaxTrace))
		}
		answer := span.ProfileAnswer{ID: profileID(r), Round: round, Rank: int(rank), Outcome: span.Outcome(query.Get("outcome")), Detail: query.Get("detail")}
		if err := s.Profiles.Answer(r.Context(), runName(r), answer, trace, s.MaxUpload); err != nil {
			return err
		}
		return sendNothing(w)
	}
}

// profiledRun says in the API which run a report is a profile of.
type profiledRun struct {
	Run       string `json:"run"`
	RunURL    string `json:"run_url"`
	FirstStep int64  `json:"first_step"`
	Steps     int64  `json:"steps"`
	Problem   string `json:"problem"`
}

// profiledRunOf is nil for a report that no profile made.
func (s *Server) profiledRunOf(r *http.Request, reportID string) (*profiledRun, error) {
	p, err := s.DB.ProfileOfReport(r.Context(), reportID)
	if p == nil {
		return nil, err
	}
	return &profiledRun{p.Run, s.origin(r).String() + views.RunPath(p.Run), p.FirstStep, p.Steps, p.Problem}, nil
}
