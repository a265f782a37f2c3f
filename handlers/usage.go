package handlers

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"stallwatch/internal/facts/tag"
	"stallwatch/internal/fault"
	"stallwatch/internal/training/usage"
	"stallwatch/views"
)

const (
	// usageDays is how many days, up to today, the page shows unless it is told.
	usageDays = 30
	// MaxPrice bounds the price of a GPU hour, so that no cost overflows.
	MaxPrice = 1e9
)

func (s *Server) usageRoutes(r chi.Router) {
	r.Get("/usage", s.handle(s.usagePage))
	r.Get("/api/v1/usage", s.handle(s.getUsage))
}

func (s *Server) usageQuery(r *http.Request) (query usage.Query, err error) {
	given := r.URL.Query()
	query.Tags, err = requestedTags(r)
	if err != nil {
		return query, err
	}
	query.From, err = periodEnd(r, "from", 0)
	if err != nil {
		return query, err
	}
	query.To, err = periodEnd(r, "to", 1)
	if err != nil {
		return query, err
	}
	if query.From != nil && query.To != nil && query.To.Before(*query.From) {
		return query, fault.InField("to", "the period cannot end before it begins")
	}
	price := s.GPUHourPrice
	if text := strings.TrimSpace(given.Get("price")); text != "" {
		price, err = strconv.ParseFloat(text, 64)
		if isUsable := err == nil && price >= 0 && price <= MaxPrice; !isUsable {
			return query, fault.InField("price", "price is %q, and must be a number such as 2.50", text)
		}
	}
	if price > 0 {
		query.Price = &price
	}
	return query, nil
}

func requestedTags(r *http.Request) ([]string, error) {
	tags := tag.Tidy(r.URL.Query()["tag"]...)
	if len(tags) > tag.Most {
		return nil, fault.InField("tag", "no run has more than %d tags", tag.Most)
	}
	return tags, nil
}

// periodEnd reads a time, or a day in UTC, to whose start it adds so many days. It is nil if the parameter is empty.
func periodEnd(r *http.Request, parameter string, addedDays int) (*time.Time, error) {
	text := strings.TrimSpace(r.URL.Query().Get(parameter))
	if text == "" {
		return nil, nil
	}
	moment, err := measuredAt(text)
	if day, badDay := time.Parse(time.DateOnly, text); badDay == nil {
		moment, err = day.AddDate(0, 0, addedDays), nil
	}
	moment = moment.UTC()
	const lastYear = 9999 // that JSON can hold
	if err != nil || moment.Year() < 0 || moment.Year() > lastYear {
		return nil, fault.InField(parameter, "%s is %q, and must be a day such as 2026-11-30, or a time such as 2026-11-30T03:00:00Z", parameter, text)
	}
	return &moment, nil
}

func (s *Server) getUsage(w http.ResponseWriter, r *http.Request) error {
	query, err := s.usageQuery(r)
	if err != nil {
		return err
	}
	sum, err := s.Runs.Usage(r.Context(), query)
	if err != nil {
		return err
	}
	origin := s.origin(r).String()
	for _, run := range sum.Runs {
		run.URL = origin + views.RunPath(run.Name)
	}
	return sendJSON(w, http.StatusOK, sum)
}

func (s *Server) usagePage(w http.ResponseWriter, r *http.Request) error {
	query, err := s.usageQuery(r)
	if err != nil {
		return err
	}
	if query.From == nil {
		end := s.Runs.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1)
		if query.To != nil {
			end = *query.To
		}
		query.From = new(end.AddDate(0, 0, -usageDays))
	}
	sum, err := s.Runs.Usage(r.Context(), query)
	if err != nil {
		return err
	}
	page := &views.UsagePage{Usage: sum, Given: r.URL.Query(), StandardPrice: s.GPUHourPrice}
	return sendResult(w, r, page, views.Usage(page))
}
