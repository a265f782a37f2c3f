package handlers

import (
	"net/http"
	"net/url"
	"slices"

	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/history"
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
	if page.Base, err = s.DB.Entry(r.Context(), query.Get("base")); err != nil {
		return nil, err
	}
	if page.Head, err = s.DB.Entry(r.Context(), query.Get("head")); err != nil {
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
		return nil, fault.New(fault.Invalid, "in “%s”, %v", entry.Name, err)
	}
	return computed, err
}

// pickComparison takes the list's two ticks. The list is newest first, so the later one is the base.
func (s *Server) pickComparison(w http.ResponseWriter, r *http.Request) error {
	picked := r.URL.Query()["pick"]
	if len(picked) != 2 {
		return fault.New(fault.Invalid, "tick two reports to compare them")
	}
	http.Redirect(w, r, "/compare?"+url.Values{"base": picked[1:], "head": picked[:1]}.Encode(), http.StatusSeeOther)
	return nil
}

func (s *Server) comparePage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
	if err != nil {
		return err
	}
	return sendHTML(w, r, http.StatusOK, views.Compare(page))
}

func (s *Server) compareMarkdown(w http.ResponseWriter, r *http.Request) error {
	page, err := s.comparison(r)
	if err != nil {
		return err
	}
	return send(w, http.StatusOK, markdownType, []byte(page.Markdown()))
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

func (s *Server) historyPage(w http.ResponseWriter, r *http.Request) (err error) {
	query := r.URL.Query()
	at := slices.IndexFunc(history.Figures, func(f history.Figure) bool { return f.Key == query.Get("figure") })
	if at < 0 && query.Get("figure") != "" {
		return fault.New(fault.Invalid, "there is no such figure")
	}
	page := views.HistoryPage{Filter: views.ParseFilter(query), Figure: history.Figures[max(0, at)], Scenario: query.Get("scenario")}
	if page.Points, err = s.DB.History(r.Context(), catalog.Query{Text: page.Search, Tags: page.Tags, Limit: historyReports}, page.Figure.Key); err != nil {
		return err
	}
	if isHTMX(r) {
		return sendHTML(w, r, http.StatusOK, views.HistoryBody(page))
	}
	return sendHTML(w, r, http.StatusOK, views.History(page))
}
