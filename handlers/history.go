package handlers

import (
	"net/http"

	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

func (s *Server) history(r *http.Request) (views.HistoryPage, error) {
	query := r.URL.Query()
	page := views.HistoryPage{Filter: views.ParseFilter(query), Metric: report.FindMetric(query.Get("figure"), report.Followed), Scenario: query.Get("scenario")}
	if page.Metric == nil {
		return page, fault.InField("figure", "there is no such figure")
	}
	readings, err := s.DB.History(r.Context(), catalog.Query{Text: page.Search, Tags: page.Tags, Limit: history.MostReports}, page.Metric.Key)
	page.Series = history.New(readings, page.Metric)
	return page, err
}

func (s *Server) historyPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.history(r)
	if err != nil {
		return err
	}
	return sendResult(w, r, page, views.History(page))
}

func (s *Server) historyJSON(w http.ResponseWriter, r *http.Request) error {
	page, err := s.history(r)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, map[string]any{"figure": page.Metric.Key, "series": page.Series})
}
