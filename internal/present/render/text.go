package render

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// Text is the report for a terminal.
func Text(r *report.Report) string {
	var b strings.Builder
	for _, line := range append([]string{r.Verdict.Text}, r.Verdict.Details...) {
		b.WriteString(figure.Printable(line) + "\n")
	}
	for _, t := range []table{comparisonTable(r), caveatTable(r), causeTable(r), bottleneckTable(r), groupTable(r), tokenTable(r), hostTable(r), stageTable(r), traceTable(r), telemetryTable(r)} {
		t.write(&b)
	}
	for i := range r.Manifests {
		bucketText(&b, &r.Manifests[i])
	}
	warnings := warningTable(r)
	warnings.write(&b)
	return b.String()
}

type table struct {
	title  string
	header []string // may be nil
	rows   [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) write(b *strings.Builder) {
	if len(t.rows) == 0 {
		return
	}
	b.WriteString("\n" + t.title + "\n")
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.header}, t.rows...) {
		for _, cell := range row {
			fmt.Fprint(columns, "\t", figure.Printable(cell))
		}
		if row != nil {
			fmt.Fprintln(columns)
		}
	}
	_ = columns.Flush() // a strings.Builder cannot fail
}

func seconds(x *float64) string { return figure.Or(x, figure.Seconds) }

func comparisonTable(r *report.Report) table {
	title, change := "Comparisons", "latency"
	if m := r.ComparedOn(); !m.IsDefault() {
		title, change = "Comparisons on "+m.Noun(), "slowdown"
	}
	t := table{title: title, header: []string{"scenario", "deployment", "baseline", change, "95% interval", "throughput", "class"}}
	for _, c := range r.Comparisons {
		t.add(c.Scenario, c.Deployment, r.Short(c.Baseline), figure.Or(c.LatencyRatio, figure.Change), figure.Name(c.Interval()), c.Throughput(), c.Classification.Word())
	}
	return t
}

func caveatTable(r *report.Report) table {
	t := table{title: "Caveats"}
	for _, c := range r.Ranked() {
		for _, caveat := range c.Caveats {
			t.add(r.Short(c.Deployment)+" on "+c.Scenario, caveat.Word(), caveat.Text)
		}
	}
	return t
}

func groupTable(r *report.Report) table {
	t := table{title: "Groups", header: []string{"deployment", "scenario", "completed", "failed", "mean", "p50", "p95", "p99", "throughput", "in flight"}}
	for _, g := range r.Groups {
		scenario := g.Scenario
		if g.SummaryOnly {
			scenario += " (summary only)"
		}
		t.add(g.Deployment, scenario, figure.Count(g.Completed), figure.Count(g.Failed), seconds(g.LatencyMeanS), seconds(g.LatencyP50S),
			seconds(g.LatencyP95S), seconds(g.LatencyP99S), figure.Or(g.Throughput(), figure.Rate), figure.Or(g.Concurrency, figure.Number))
	}
	return t
}

func tokenTable(r *report.Report) table {
	t := table{title: "Tokens", header: []string{"deployment", "scenario", "first token", "p50", "p99", "each later token", "p50", "p99", "output tokens/s"}}
	for _, g := range r.Groups {
		if g.HasTokens() {
			t.add(g.Deployment, g.Scenario, seconds(g.TTFTMeanS), seconds(g.TTFTP50S), seconds(g.TTFTP99S),
				seconds(g.TPOTMeanS), seconds(g.TPOTP50S), seconds(g.TPOTP99S), figure.Or(g.OutputTokensPerS, figure.Number))
		}
	}
	return t
}

func hostTable(r *report.Report) table {
	t := table{title: "Hosts", header: []string{"deployment", "instances", "completed", "failed", "throughput", "against baseline"}}
	for _, d := range r.Deployments {
		t.add(d.Deployment, figure.Or(d.Instances, figure.Count), figure.Count(d.Completed), figure.Count(d.Failed),
			figure.Or(d.ActiveQPS, figure.Rate), figure.Or(d.ThroughputRatio, figure.Times))
	}
	return t
}

func stageTable(r *report.Report) table {
	t := table{title: "Stages", header: []string{"deployment", "scenario", "stage", "lines", "mean"}}
	for _, s := range r.Stages {
		t.add(figure.Name(s.Deployment), figure.Name(s.Scenario), s.Title(), figure.Count(s.Count), figure.Seconds(s.MeanS))
	}
	return t
}

func causeTable(r *report.Report) table {
	t := table{title: "Added time by cause (estimated from the traces)"}
	for _, c := range r.Ranked() {
		if c.Traced() {
			t.add(r.Short(c.Deployment)+" on "+c.Scenario, c.CauseList())
		}
	}
	return t
}

func bottleneckTable(r *report.Report) table {
	t := table{title: "Bottlenecks"}
	for _, b := range r.Bottlenecks {
		t.add(b.Title() + ". " + b.Evidence)
		t.add("  Next: " + b.Next)
	}
	return t
}

func traceTable(r *report.Report) table {
	t := table{title: "Traces", header: []string{"deployment", "rank", "gpu", "span", "compute", "communication", "copies", "idle", "path"}}
	for _, trace := range r.Traces {
		who, rank := figure.Name(r.Short(string(trace.Deployment))), figure.Or(trace.Rank, figure.Count)
		if len(trace.Devices) == 0 {
			t.add(who, rank, figure.Absent, "", "", "", "", "", trace.Path)
		}
		for _, d := range trace.Devices {
			row := []string{who, rank, figure.Count(d.Device), figure.Seconds(d.SpanUS / 1e6)}
			for _, share := range d.Shares() {
				row = append(row, figure.Percent(share))
			}
			t.add(append(row, trace.Path)...)
		}
	}
	return t
}

func telemetryTable(r *report.Report) table {
	t := table{title: "GPU telemetry (means)", header: []string{"deployment", "gpu", "samples", "utilisation %", "power W", "clock MHz", "path"}}
	for _, row := range r.Telemetry {
		t.add(figure.Name(r.Short(string(row.Deployment))), figure.Or(row.GPU, figure.Count), figure.Count(row.Samples),
			figure.Or(row.UtilizationPct, figure.Number), figure.Or(row.PowerW, figure.Number), figure.Or(row.SMClockMHz, figure.Number), row.Path)
	}
	return t
}

func warningTable(r *report.Report) table {
	t := table{title: "Warnings"}
	for _, w := range r.Warnings {
		t.add(w.Place() + ": " + w.Message)
	}
	return t
}
