package views

import (
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

func microseconds(us float64) cell { return text(figure.Seconds(us / 1e6)) }

func kernel(name string) cell { return cell{text: gpu.Title(name), full: name} }

func (p *ReportPage) tracePath(index int) string { return fmt.Sprintf("%s/traces/%d", p.path(), index) }

func (p *ReportPage) whyTitle() string {
	c := p.Focus
	if c == nil {
		return "What holds the GPUs back?"
	}
	pair := fmt.Sprintf("%s and %s on %s", p.Report.Short(c.Baseline), p.Report.Short(c.Deployment), c.Scenario)
	if len(c.Bottlenecks) == 0 {
		return "What differs between " + pair + "?"
	}
	return fmt.Sprintf("Why is %s slower than %s on %s?", p.Report.Short(c.Deployment), p.Report.Short(c.Baseline), c.Scenario)
}

func causeTable(c *report.Comparison) *table {
	t := newTable("Causes", "Cause", "#Added")
	for _, cause := range c.Causes {
		t.add(text(cause.Cause.Word()), text(figure.Added(cause.AddedS)))
	}
	return t
}

func kernelDeltaTable(kernels []report.KernelDelta, base, head string) *table {
	t := newTable("Kernel differences", "Kernel", "#Added per call", "#Change", "#On "+base, "#On "+head, "#Calls on "+base, "#Calls on "+head)
	for _, k := range kernels {
		t.add(kernel(k.Name), text(figure.Added(k.AddedUS/1e6)), text(figure.Or(stats.Finite(k.MeanUS/k.BaselineUS), figure.Change)),
			microseconds(k.BaselineUS), microseconds(k.MeanUS), count(k.BaselineCalls), count(k.Calls))
	}
	return t
}

func (p *ReportPage) traceTable() *table {
	t := newTable("Traces", "Trace", "Deployment", "Scenario", "#Rank", "#GPU", "#Span", "#Compute", "#Comm.", "#Copies", "#Idle")
	for i, trace := range p.Report.Traces {
		file := cell{text: shortPath(trace.Path), full: trace.Path}
		if trace.Opened {
			file.href = p.tracePath(i)
		}
		row := []cell{file, p.shortDeployment(string(trace.Deployment)), text(trace.Scenario), text(figure.Or(trace.Rank, figure.Count))}
		if len(trace.Devices) == 0 {
			t.add(append(row, slices.Repeat([]cell{text("")}, len(t.columns)-len(row))...)...)
		}
		for _, d := range trace.Devices {
			figures := []cell{count(d.Device), microseconds(d.SpanUS)}
			for _, share := range d.Shares() {
				figures = append(figures, text(figure.Percent(share)))
			}
			t.add(slices.Concat(row, figures)...)
		}
	}
	return t.withoutEmptyColumns()
}

// shortPath keeps the end of a path, where files differ.
func shortPath(path string) string {
	const maxRunes = 44
	if runes := []rune(path); len(runes) > maxRunes {
		return "…" + string(runes[len(runes)-maxRunes:])
	}
	return path
}

func (p *ReportPage) telemetryTable() *table {
	t := newTable("Telemetry", "File", "Deployment", "Of", "#Samples", "#Utilisation (%)", "#Power (W)", "#Clock (MHz)")
	file := func(path string) cell { return cell{text: shortPath(path), full: path} }
	for _, row := range p.Report.Telemetry {
		of := strings.TrimSpace(string(row.Host) + " GPU " + figure.Or(row.GPU, figure.Count))
		t.add(file(row.Path), p.shortDeployment(string(row.Deployment)), text(of), count(row.Samples), number(row.UtilizationPct), number(row.PowerW), number(row.SMClockMHz))
	}
	for _, row := range p.Report.HostTelemetry {
		t.add(file(row.Path), p.shortDeployment(string(row.Deployment)), text(strings.TrimSpace(string(row.Host)+" CPU")), count(row.Samples), number(row.CPUPct), text(""), text(""))
	}
	return t.withoutEmptyColumns()
}

// shownCurves are those of the explained comparison, if it has any.
func (p *ReportPage) shownCurves() []facts.Curve {
	const maxCurves = 16
	curves := slices.DeleteFunc(slices.Clone(p.Curves), func(c facts.Curve) bool {
		return p.Focus == nil || (c.Deployment != p.Focus.Baseline && c.Deployment != p.Focus.Deployment)
	})
	if len(curves) == 0 {
		curves = p.Curves
	}
	return curves[:min(len(curves), maxCurves)]
}
