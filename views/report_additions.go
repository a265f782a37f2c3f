package views

import (
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/views/chart"
)

// sheet adds the charts and controls of a report, by the IDs of its sections.
func (p *ReportPage) sheet() sheet {
	r := p.Report
	palette := chart.NewPalette(r.Report)
	scenario := ""
	if r.Focus != nil {
		scenario = r.Focus.Scenario
	}
	additions := map[string]addition{
		"grid":      {controls: gridControls(r)},
		"stages":    {charts: plots("time by stage", chart.Stages(r.Report, palette, scenario))},
		"traces":    {charts: plots("GPU time by deployment and rank", chart.GPUTime(r.Report, scenario))},
		"telemetry": {charts: p.telemetryCharts(palette)},
	}
	if names := r.TracedDeployments(); len(r.Groups) == 0 && len(names) > 1 {
		additions["operators"] = addition{controls: choice("Baseline", "baseline", r.View.Baseline, options("Automatic", names))}
	}
	if len(r.Curves) > 0 {
		additions["curves"] = addition{
			controls: field("Bound", "slo", r.View.SLO, "such as p99<2s", 24),
			charts:   plots("latency against throughput, for each load", chart.LoadCurves(r.Report, r.CurveMetric(), palette)),
		}
	}
	if c := r.Explained(); c != nil {
		waterfall := chart.Waterfall(r.Report, c, palette)
		additions["why"] = addition{charts: plots("from the baseline's latency to this one, by cause", waterfall), chartsBeside: true}
	}
	if len(r.Groups) > 0 {
		additions["ratios"] = chartOf("grid", "each slowdown and its interval", chart.Ratios(r.Report, palette))
		additions["distributions"] = chartOf("groups", "the spread of latencies", chart.Distributions(r.Report, palette))
		additions["hosts"] = addition{isHalf: true}
	}
	if len(r.Curves) == 0 {
		additions["tradeoff"] = chartOf("groups", "latency against throughput", chart.Tradeoff(r.Report, palette))
	}
	if len(r.Groups) > 0 && r.KnowsHosts() {
		additions["instances"] = p.instances()
	}
	if m := r.ShownManifest(); m != nil {
		additions["buckets"] = addition{controls: bucketControls(r), charts: plots("rows by duration", chart.Durations(m))}
		additions["edges"] = addition{controls: edgeControls(r, m)}
	}
	// A bundle with no requests has no table of files, but may have labels to remove.
	if p.offersRelabelling && len(r.Sources)+len(p.addedLabels) > 0 {
		additions["sources"] = addition{end: relabelling(p)}
	}
	return sheet{Document: p.Document(), additions: additions, href: p.href(), swatch: palette.Class}
}

// chartOf is a half-width section that draws the figures of another section.
func chartOf(sectionID, label string, c *chart.Chart) addition {
	return addition{charts: plots(label, c), figuresIn: sectionID, isHalf: true}
}

func (p *ReportPage) instances() addition {
	r := p.Report
	automatic := "The first"
	if r.Focus != nil {
		automatic = "As above (" + r.Short(r.Focus.Deployment) + ")"
	}
	added := addition{controls: choice("Deployment", "timeline", r.View.Timeline, options(automatic, r.ShownDeployments()))}
	timeline := chart.Timeline(r.Report, p.timeline, r.View.Scenario)
	if timeline == nil {
		added.end = note("The requests to " + r.TimelineOf() + " have no start or finish time (started_at_epoch in rows), so they cannot be drawn over time.")
		return added
	}
	timeline.Note = "Requests to " + r.TimelineOf() + " over time. " + timeline.Note
	added.charts = plots("requests over time, by instance", timeline)
	return added
}

func (p *ReportPage) telemetryCharts(palette chart.Palette) []plot {
	measures := []struct {
		measure facts.Measure
		axis    string
	}{{facts.Clock, "SM clock (MHz)"}, {facts.Power, "power (W)"}, {facts.Utilization, "utilisation (%)"}}
	curves := p.shownCurves()
	var charts []plot
	for _, m := range measures {
		if c := chart.Curves(p.Report.Report, curves, m.measure, m.axis, palette); c != nil {
			charts = append(charts, plot{key: m.axis, label: m.axis + " over time", Chart: c})
		}
	}
	return charts
}

// shownCurves are those of the explained comparison, if it has any.
func (p *ReportPage) shownCurves() []facts.Curve {
	const maxCurves = 16
	focus := p.Report.Focus
	curves := slices.DeleteFunc(slices.Clone(p.curves), func(c facts.Curve) bool {
		return focus == nil || (c.Deployment != focus.Baseline && c.Deployment != focus.Deployment)
	})
	if len(curves) == 0 {
		curves = p.curves
	}
	return curves[:min(len(curves), maxCurves)]
}
