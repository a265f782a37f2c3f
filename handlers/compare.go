package handlers

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/history"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

// sides returns the entries of two reports.
func (s *Server) sides(ctx context.Context, baseID, headID string) (base, head catalog.Entry, err error) {
	if baseID == "" || headID == "" {
		return base, head, fault.New(fault.Invalid, "name two reports, as base and head")
	}
	base, err = s.DB.Entry(ctx, baseID)
	if err != nil {
		return base, head, err
	}
	head, err = s.DB.Entry(ctx, headID)
	return base, head, err
}

// comparison returns a page with its two entries even if one of them cannot be compared.
func (s *Server) comparison(r *http.Request) (page *views.ComparePage, err error) {
	ctx, query := r.Context(), r.URL.Query()
	page = &views.ComparePage{Why: compare.Key{Deployment: query.Get("why"), Scenario: query.Get("on")}, Site: s.site(r)}
	page.Base, page.Head, err = s.sides(ctx, query.Get("base"), query.Get("head"))
	if err != nil {
		return page, err
	}
	var sides []compare.Side
	for _, entry := range []catalog.Entry{page.Base, page.Head} {
		f, err := s.facts(ctx, entry)
		if fault.Is(err, fault.Unusable) {
			err = fault.New(fault.Unusable, "in “%s”, %v", entry.Name, err)
		}
		if err != nil {
			return page, err
		}
		sides = append(sides, compare.Side{Name: entry.Name, Facts: f})
	}
	request := compare.Request{
		Metrics: query["metric"], Scenario: query.Get("scenario"), FailOver: query.Get("fail_over"), MaxFailed: query.Get("max_failed"),
		Noise: func(metric *report.Metric) (compare.Noise, error) {
			return s.runNoise(ctx, page.Base, page.Head, metric)
		},
	}
	page.Result, err = request.Run(sides[0], sides[1])
	return page, err
}

// runNoise asks the base's history how much its runs differ. It leaves out the head, whose change is no noise,
// and all that was measured after the two, so that a link's verdict holds still.
func (s *Server) runNoise(ctx context.Context, base, head catalog.Entry, metric *report.Metric) (compare.Noise, error) {
	const leastRuns, mostRuns = 5, 150
	query, found, err := s.DB.Lineage(ctx, base, leastRuns)
	if err != nil || !found {
		return nil, err
	}
	query.Limit = mostRuns
	query.Until = base.Measured
	if head.Measured.After(base.Measured) {
		query.Until = head.Measured
	}
	readings, err := s.DB.History(ctx, query, metric.Key)
	readings = slices.DeleteFunc(readings, func(r history.Reading) bool { return r.ReportID == head.ID })
	return history.NoiseOf(history.New(readings, metric), base.ID, strings.Join(query.Tags, " and ")), err
}

// pickComparison takes the list's two ticks. The one that was measured first is the base.
func (s *Server) pickComparison(w http.ResponseWriter, r *http.Request) error {
	picked := r.URL.Query()["pick"]
	if len(picked) != 2 {
		return fault.New(fault.Invalid, "tick two reports to compare them")
	}
	base, head, err := s.sides(r.Context(), picked[1], picked[0])
	if err != nil {
		return err
	}
	if cmp.Or(head.Measured.Compare(base.Measured), head.Created.Compare(base.Created)) < 0 {
		base, head = head, base
	}
	return goTo(w, r, views.ComparePath(base.ID, head.ID))
}

func (s *Server) comparePage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
	if fault.Is(err, fault.NotReady) {
		waitedFor := page.Base
		if !waitedFor.Status.Pending() {
			waitedFor = page.Head
		}
		return sendHTML(w, r, http.StatusOK, views.PendingSide(page.Site, waitedFor, s.Queue.Progress(waitedFor.ID)))
	}
	if err != nil {
		return err
	}
	return sendResult(w, r, page, views.Compare(page))
}

func (s *Server) compareMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
	if err != nil {
		return err
	}
	return sendMarkdown(w, page)
}

func (s *Server) compareJSON(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
	if err != nil {
		return err
	}
	base := summaryOf(page.Base)
	base.About = page.AboutBase()
	return sendJSON(w, http.StatusOK, struct {
		URL  string       `json:"url"`
		Base *sideSummary `json:"base"`
		Head *sideSummary `json:"head"`
		*compare.Result
	}{page.Link(), base, summaryOf(page.Head), page.Result})
}

// sideSummary says which report a side is. It has nothing that the page does not show a guest.
type sideSummary struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Tags     []string  `json:"tags"`
	Measured time.Time `json:"measured_at"`
	// About is a sentence with the tags and the age of a comparison's base.
	About string `json:"about,omitempty"`
}

func summaryOf(e catalog.Entry) *sideSummary {
	return &sideSummary{ID: e.ID, Name: e.Name, Tags: e.Tags, Measured: e.Measured}
}

// findBase answers with the report to compare one with: the first that an id or a tag of ?against= gives, or null.
func (s *Server) findBase(w http.ResponseWriter, r *http.Request) error {
	head, err := s.entry(r)
	if err != nil {
		return err
	}
	const mostChoices = 32
	choices := strings.Split(strings.Join(r.URL.Query()["against"], ","), ",")
	if len(choices) > mostChoices || len(catalog.TidyTags(choices...)) == 0 {
		return fault.InField("against", "against must have from 1 to %d tags or ids", mostChoices)
	}
	var body struct {
		Base *sideSummary `json:"base"`
	}
	for _, choice := range choices {
		tidied := catalog.TidyTags(choice)
		if len(tidied) == 0 {
			continue
		}
		base, err := s.DB.Base(r.Context(), head.ID, tidied[0])
		if err == nil {
			body.Base = summaryOf(base)
			break
		}
		if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	return sendJSON(w, http.StatusOK, body)
}
