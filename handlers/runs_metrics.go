package handlers

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

// A run stays in /metrics for a while after its last contact, so that an alert can see it fail or fall silent.
const (
	liveFor = 10 * time.Minute
	maxLive = 500
)

var (
	runGoodput  = prometheus.NewDesc("stallwatch_run_goodput_ratio", "The share of a run's wall time in steps that were kept.", []string{"run"}, nil)
	jobGoodput  = prometheus.NewDesc("stallwatch_run_job_goodput_ratio", "The goodput of the rank that holds a run up.", []string{"run"}, nil)
	runSteps    = prometheus.NewDesc("stallwatch_run_kept_steps", "A run's steps that were kept.", []string{"run"}, nil)
	runRestarts = prometheus.NewDesc("stallwatch_run_restarts", "How often a run has restarted.", []string{"run"}, nil)
	runStatus   = prometheus.NewDesc("stallwatch_run_status", "1 for a run's status, and 0 for the others.", []string{"run", "status"}, nil)
)

type liveRuns struct{ keeper *runs.Keeper }

func (liveRuns) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{runGoodput, jobGoodput, runSteps, runRestarts, runStatus} {
		out <- desc
	}
}

func (c liveRuns) Collect(out chan<- prometheus.Metric) {
	entries, _, err := c.keeper.List(context.Background(), runs.Query{Since: c.keeper.Now().Add(-liveFor), Limit: maxLive})
	if err != nil {
		out <- prometheus.NewInvalidMetric(runGoodput, err)
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for _, e := range entries {
		if e.Headline.WallTimeS > 0 {
			gauge(runGoodput, e.Headline.Goodput, e.Name)
			gauge(jobGoodput, e.Headline.Job.Goodput, e.Name)
		}
		gauge(runSteps, float64(e.Headline.StepCount), e.Name)
		gauge(runRestarts, float64(e.Headline.Restarts), e.Name)
		for _, status := range goodput.Statuses {
			value := 0.0
			if status == e.Headline.Status {
				value = 1
			}
			gauge(runStatus, value, e.Name, string(status))
		}
	}
}
