package handlers

import (
	"net/http"

	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

// historyReports is how many reports a history reaches back.
const historyReports = 200

func (s *Server) comparison(r *http.Request) (*views.ComparePage, error) {
	query := r.URL.Query()
	if query.Get("base") == "" || query.Get("head") == "" {
		return nil, fault.New(fault.Invalid, "name two reports, as base and head")
	}
	page := &views.ComparePage{Why: compare.Key{Deployment: query.Get("why"), Scenario: query.Get("on")}, Site: s.site(r)}
	var err error
	page.Base, err = s.DB.Entry(r.Context(), query.Get("base"))
	if err != nil {
		return nil, err
	}
	page.Head, err = s.DB.Entry(r.Context(), query.Get("head"))
	if err != nil {
		return nil, err
	}
	base, err := s.side(r, page.Base)
	if err != nil {
		return nil, err
	}
	head, err := s.side(r, page.Head)
	if err != nil {
		return nil, err
	}
	page.Result = compare.New(base, head)
	return page, nil
}

// side computes one of two reports, and names it if it lacks the metric.
func (s *Server) side(r *http.Request, entry catalog.Entry) (*report.Report, error) {
	computed, err := s.computeWith(r, entry, report.Options{Metric: r.URL.Query().Get("metric")})
	if fault.Is(err, fault.Invalid) {
		return nil, fault.InField("metric", "in “%s”, %v", entry.Name, err)
	}
	return computed, err
}

// pickComparison takes the list's two ticks. The older report is the base.
func (s *Server) pickComparison(w http.ResponseWriter, r *http.Request) error {
	picked := r.URL.Query()["pick"]
	if len(picked) != 2 {
		return fault.New(fault.Invalid, "tick two reports to compare them")
	}
	head, err := s.DB.Entry(r.Context(), picked[0])
	if err != nil {
		return err
	}
	base, err := s.DB.Entry(r.Context(), picked[1])
	if err != nil {
		return err
	}
	if head.Created.Before(base.Created) {
		base, head = head, base
	}
	return goTo(w, r, views.ComparePath(base.ID, head.ID))
}

func (s *Server) comparePage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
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
	return sendJSON(w, http.StatusOK, struct {
		URL string `json:"url"`
		*compare.Result
	}{page.Link(), page.Result})
}

func (s *Server) historyPage(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	metric := report.FindMetric(query.Get("figure"), report.Followed)
	if metric == nil {
		return fault.InField("figure", "there is no such figure")
	}
	filter := views.ParseFilter(query)
	points, err := s.DB.History(r.Context(), catalog.Query{Text: filter.Search, Tags: filter.Tags, Limit: historyReports}, metric.Key)
	if err != nil {
		return err
	}
	page := views.HistoryPage{Filter: filter, Metric: metric, Scenario: query.Get("scenario"), Points: points}
	return sendResult(w, r, page, views.History(page))
}
