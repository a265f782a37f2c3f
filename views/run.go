package views

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/views/chart"
)

// RunPath is where a run's page is.
func RunPath(name string) string { return "/runs/" + url.PathEscape(name) }

// RunPage is one training run.
type RunPage struct {
	Site
	runs.Run
	// Profiles are the latest, newest first.
	Profiles []profiles.Profile
}

// Document is the run, with its link.
func (p *RunPage) Document() *present.Document {
	document := rundoc.Document(p.Summary, p.Detail)
	document.Link = present.Link{Text: "Full run: " + p.Entry.Name, URL: p.Origin + p.path()}
	return document
}

// Edition changes whenever the page would.
func (p *RunPage) Edition() string {
	return fmt.Sprintf("%d-%d-%s-%t%s", p.Entry.ID, p.Entry.LastBatch, p.Summary.Status, p.Expired, p.profilesEdition())
}

func (p *RunPage) path() string { return p.at(RunPath(p.Entry.Name), "") }

func (p *RunPage) previewURL() string {
	return p.Origin + p.at(RunPath(p.Entry.Name)+"/preview.png", ".png")
}

// refreshEvery is slow but not zero after the end, since a job may be requeued.
func (p *RunPage) refreshEvery() time.Duration {
	if p.Summary.Status.IsLive() {
		return 2 * time.Second
	}
	return 5 * time.Second
}

func (p *RunPage) subtitle() string {
	s := p.Summary
	parts := []string{figure.Plural(len(s.Ranks), "rank"), s.Device}
	if s.Timing != "" {
		parts = append(parts, s.Timing+" timing")
	}
	if len(s.Attempts) > 0 {
		parts = append(parts, "started "+present.Moment(time.Unix(0, s.Attempts[0].StartNS)))
	}
	if s.Status == goodput.Silent {
		parts = append(parts, "last heard from "+present.Moment(p.Entry.Contact))
	}
	return dotted(parts...)
}

// sheet adds the charts of a run, by the IDs of its sections.
func (p *RunPage) sheet() sheet {
	s := p.Summary
	additions := map[string]addition{"metrics": {charts: p.metricCharts()}}
	if s.WallTimeS > 0 {
		additions["breakdown"] = addition{charts: plots("wall time by category", chart.Breakdown(s.Job.Breakdown)), isHalf: true}
		additions["attempts"] = addition{charts: plots("attempts over time", chart.Attempts(s.Attempts)), isHalf: true}
		additions["steps"] = addition{charts: plots("the time of each step", chart.StepTimes(p.Detail.Steps, p.Detail.AttemptSteps)), isHalf: true}
		additions["phases-over-steps"] = addition{charts: plots("the time of each phase, over steps", chart.Phases(s, p.Detail.Phases)), isHalf: true}
	}
	if len(s.Ranks) > 1 {
		additions["ranks"] = addition{charts: plots("time by rank", chart.Ranks(s))}
	}
	for _, g := range rundoc.Gauges {
		additions[g.ID()] = addition{charts: plots(g.Title+" over time", p.gaugeChart(g)), isHalf: true}
	}
	return sheet{Document: p.Document(), additions: additions, href: p.path(), swatch: chart.CategoryClass, isLive: true}
}

// metricCharts leaves out a metric that never changed.
func (p *RunPage) metricCharts() []plot {
	const maxCharts = 12
	var charts []plot
	for _, m := range p.Detail.Metrics[:min(len(p.Detail.Metrics), maxCharts)] {
		if len(m.Points) > 1 && m.Whole.Min != m.Whole.Max {
			charts = append(charts, plot{key: m.Name, label: m.Name, Chart: chart.Metric(m)})
		}
	}
	return charts
}

// gaugeChart leaves out pressure that never rose: its table says so.
func (p *RunPage) gaugeChart(g rundoc.Gauge) *chart.Chart {
	var samples []goodput.Sample
	var highest float64
	for _, sample := range p.Detail.Samples {
		if sample.Name == g.Name {
			samples = append(samples, sample)
			highest = max(highest, sample.Whole.Max)
		}
	}
	if strings.Contains(g.Name, "pressure") && highest < 1 {
		return nil
	}
	return chart.Samples(samples, g.Title, g.Scale)
}

// latestSteps are those that the form for a trace offers at first.
func (p *RunPage) latestSteps() (first, last string) {
	const count = 10
	for _, a := range slices.Backward(p.Summary.Attempts) {
		if a.LastStep != nil {
			from := max(*a.FirstStep, *a.LastStep-count+1)
			return strconv.FormatInt(from, 10), strconv.FormatInt(*a.LastStep, 10)
		}
	}
	return "", ""
}
