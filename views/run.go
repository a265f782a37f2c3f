package views

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/present/render"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/views/chart"
)

const (
	maxMetricCharts = 12
	traceSteps      = 10 // that the form offers at first
)

// RunPage is one training run.
type RunPage struct {
	Site
	runs.Run
}

func (p *RunPage) path() string { return p.at(RunPath(p.Entry.Name), "") }

// Link is the page's whole address.
func (p *RunPage) Link() string { return p.Origin + p.path() }

// Markdown is the run as a review comment.
func (p *RunPage) Markdown() string {
	return render.RunMarkdown(p.Summary, render.Link{Name: p.Entry.Name, URL: p.Link()})
}

// Edition changes whenever the page would.
func (p *RunPage) Edition() string {
	return fmt.Sprintf("%d-%d-%s", p.Entry.ID, p.Entry.LastBatch, p.Summary.Status)
}

func (p *RunPage) pollHref() string {
	return p.path() + "?" + url.Values{"seen": {p.Edition()}}.Encode()
}

// pollTrigger goes on slowly after the end, since a job may be requeued.
func (p *RunPage) pollTrigger() string {
	if p.Summary.Status == goodput.Running {
		return "every 2s"
	}
	return "every 5s"
}

func (p *RunPage) subtitle() string {
	s := p.Summary
	parts := []string{figure.Plural(len(s.Ranks), "rank")}
	if s.Device != "" {
		parts = append(parts, s.Device)
	}
	if s.Timing != "" {
		parts = append(parts, s.Timing+" timing")
	}
	if len(s.Attempts) > 0 {
		parts = append(parts, "started "+moment(time.Unix(0, s.Attempts[0].StartNS)))
	}
	if s.Status == goodput.Silent {
		parts = append(parts, "last heard from "+moment(p.Entry.Contact))
	}
	return strings.Join(parts, " · ")
}

func (p *RunPage) tone() string {
	switch s := p.Summary; {
	case s.Status == goodput.Failed:
		return "bad"
	case len(s.Findings) > 0 || s.Status == goodput.Silent:
		return "warn"
	case s.Goodput >= 0.9:
		return "good"
	}
	return "plain"
}

// ofRank says whose figures the page leads with.
func (p *RunPage) ofRank() string {
	if len(p.Summary.Ranks) < 2 {
		return ""
	}
	return fmt.Sprintf("On rank %d.", p.Summary.Number)
}

type keyFigure struct{ name, value string }

func keyFigures(s *goodput.Summary) []keyFigure {
	mfu := "MFU"
	if s.PeakAssumed {
		mfu = "MFU (assumed peak)"
	}
	return []keyFigure{
		{"Goodput", figure.Percent(s.Goodput)}, {"Wall time", goodput.Duration(s.WallTimeS)},
		{"Steps kept", figure.Count(int(s.StepCount))}, {"Mean step", meanStep(s.StepCount, s.AvgStepS)},
		{"Tokens a second", figure.Or(s.TokensPerS, figure.Number)}, {mfu, figure.Or(s.MFU, goodput.MFUPercent)},
		{"Restarts", figure.Count(s.Restarts)},
	}
}

func meanStep(steps int64, mean float64) string {
	if steps == 0 {
		return figure.Absent
	}
	return figure.Seconds(mean)
}

// traceRange offers the latest steps.
func (p *RunPage) traceRange() (first, last string) {
	for i := len(p.Summary.Attempts) - 1; i >= 0; i-- {
		if a := p.Summary.Attempts[i]; a.LastStep != nil {
			return strconv.FormatInt(max(*a.FirstStep, *a.LastStep-traceSteps+1), 10), strconv.FormatInt(*a.LastStep, 10)
		}
	}
	return "", ""
}

func (p *RunPage) chartedMetrics() []goodput.Curve {
	return p.Detail.Metrics[:min(len(p.Detail.Metrics), maxMetricCharts)]
}

// gauge is a kind of sample that has a chart.
type gauge struct {
	name, question, column, unit string
	scale                        float64
}

var gauges = []gauge{
	{"gpu.utilization_pct", "How busy were the GPUs?", "Utilisation", "%", 1},
	{"gpu.memory_used_bytes", "How much GPU memory was in use?", "Memory", "GB", 1e-9},
	{"gpu.power_w", "How much power did the GPUs draw?", "Power", "W", 1},
	{"gpu.sm_clock_mhz", "Did the GPUs' clocks hold?", "SM clock", "MHz", 1},
	{"host.cpu_pct", "How busy were the hosts' CPUs?", "CPU", "%", 1},
	{"host.memory_used_bytes", "How much host memory was in use?", "Memory", "GB", 1e-9},
	{"host.pressure_cpu_pct", "How often did tasks wait for a CPU?", "CPU pressure", "%", 1},
	{"host.pressure_memory_pct", "How often did tasks wait for memory?", "Memory pressure", "%", 1},
	{"host.pressure_io_pct", "How often did tasks wait for storage?", "I/O pressure", "%", 1},
}

func (g gauge) id() string    { return strings.NewReplacer(".", "-", "_", "-").Replace(g.name) }
func (g gauge) title() string { return g.column + " (" + g.unit + ")" }

// gaugeChart leaves out pressure that never rose: its table says so.
func (p *RunPage) gaugeChart(g gauge) *chart.Chart {
	var samples []goodput.Sample
	var highest float64
	for _, sample := range p.Detail.Samples {
		if sample.Name == g.name {
			samples, highest = append(samples, sample), max(highest, sample.Whole.Max)
		}
	}
	if strings.Contains(g.name, "pressure") && highest < 1 {
		return nil
	}
	return chart.Samples(samples, g.title(), g.scale)
}
