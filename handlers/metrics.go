package handlers

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"stallwatch/db"
	"stallwatch/internal/upload/ingest"
)

// metrics returns the /metrics handler, and the middleware that feeds it.
func (s *Server) metrics() (http.Handler, func(http.Handler) http.Handler) {
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "stallwatch_http_request_duration_seconds", Help: "Time taken to answer requests.",
	}, []string{"route", "method", "code"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(durations, reportCounts{s.DB}, storage{s.Queue}, liveRuns{s.Runs}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	route := promhttp.WithLabelFromCtx("route", func(ctx context.Context) string {
		return cmp.Or(chi.RouteContext(ctx).RoutePattern(), "none")
	})
	observe := func(next http.Handler) http.Handler {
		return promhttp.InstrumentHandlerDuration(durations, next, route)
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}), observe
}

var reportsByStatus = prometheus.NewDesc("stallwatch_reports", "Reports, by the status of their analysis.", []string{"status"}, nil)

type reportCounts struct{ db *db.DB }

func (reportCounts) Describe(out chan<- *prometheus.Desc) { out <- reportsByStatus }

func (c reportCounts) Collect(out chan<- prometheus.Metric) {
	counts, err := c.db.Counts(context.Background())
	if err != nil {
		out <- prometheus.NewInvalidMetric(reportsByStatus, err)
		return
	}
	for status, n := range counts {
		out <- prometheus.MustNewConstMetric(reportsByStatus, prometheus.GaugeValue, float64(n), string(status))
	}
}

var (
	diskFree      = prometheus.NewDesc("stallwatch_disk_free_bytes", "The room on the data folder's disk.", nil, nil)
	localArchives = prometheus.NewDesc("stallwatch_local_archives", "Archives in the data folder. With a bucket, those that have yet to move there.", nil, nil)
)

type storage struct{ queue *ingest.Queue }

func (storage) Describe(out chan<- *prometheus.Desc) { out <- diskFree; out <- localArchives }

func (c storage) Collect(out chan<- prometheus.Metric) {
	if free, isKnown := c.queue.Room(); isKnown {
		out <- prometheus.MustNewConstMetric(diskFree, prometheus.GaugeValue, float64(free))
	}
	if n, err := c.queue.LocalArchives(); err != nil {
		out <- prometheus.NewInvalidMetric(localArchives, err)
	} else {
		out <- prometheus.MustNewConstMetric(localArchives, prometheus.GaugeValue, float64(n))
	}
}
