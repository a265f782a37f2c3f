package views

import (
	"cmp"
	"slices"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

func (p *ReportPage) deployment(name string) cell {
	if name == "" {
		return text(name)
	}
	return cell{text: name, swatch: p.palette.Class(name)}
}

func (p *ReportPage) shortDeployment(name string) cell {
	c := p.deployment(name)
	c.text = p.Report.Short(c.text)
	return c
}

func failures(load report.Load) cell {
	if load.Failed == 0 {
		return count(0)
	}
	return cell{text: figure.Count(load.Failed) + " (" + figure.Percent(load.FailureRate) + ")", tone: "bad"}
}

func rate(qps *float64) cell { return text(figure.Or(qps, figure.Rate)) }
func number(x *float64) cell { return text(figure.Or(x, figure.Number)) }

// groupFigure is a sortable column of numbers in the groups table.
type groupFigure struct {
	key, title string
	value      func(*report.Group) *float64
	show       func(*float64) cell // nil for the failures
}

var groupFigures = []groupFigure{
	{"completed", "Completed", func(g *report.Group) *float64 { return new(float64(g.Completed)) }, func(n *float64) cell { return count(int(*n)) }},
	{"failed", "Failed", func(g *report.Group) *float64 { return &g.FailureRate }, nil},
	{"mean", "Mean", func(g *report.Group) *float64 { return g.LatencyMeanS }, seconds},
	{"p50", "p50", func(g *report.Group) *float64 { return g.LatencyP50S }, seconds},
	{"p95", "p95", func(g *report.Group) *float64 { return g.LatencyP95S }, seconds},
	{"p99", "p99", func(g *report.Group) *float64 { return g.LatencyP99S }, seconds},
	{"inference", "Inference", func(g *report.Group) *float64 { return g.InferenceMeanS }, seconds},
	{"gap", "Serving gap", func(g *report.Group) *float64 { return g.ServingGapMeanS }, seconds},
	{"throughput", "Throughput", (*report.Group).Throughput, rate},
	{"concurrency", "In flight", func(g *report.Group) *float64 { return g.Concurrency }, number},
	{"wall", "Wall", func(g *report.Group) *float64 { return g.MachineWallS }, seconds},
}

// otherMetrics are those with these keys, besides the default.
func otherMetrics(keys []string) []report.Metric {
	return slices.DeleteFunc(slices.Clone(report.Metrics[1:]), func(m report.Metric) bool { return !slices.Contains(keys, m.Key) })
}

// sortedGroups orders the groups as the view asks. Absent figures go last either way.
func (p *ReportPage) sortedGroups() []report.Group {
	key, descending := strings.CutPrefix(p.View.Sort, "-")
	sign := 1
	if descending {
		sign = -1
	}
	groups := slices.Clone(p.Report.Groups)
	at := slices.IndexFunc(groupFigures, func(f groupFigure) bool { return f.key == key })
	slices.SortStableFunc(groups, func(a, b report.Group) int {
		if key == "scenario" {
			return cmp.Or(sign*label.Natural(a.Scenario, b.Scenario), label.Natural(a.Deployment, b.Deployment))
		}
		if at < 0 {
			return cmp.Or(sign*label.Natural(a.Deployment, b.Deployment), label.Natural(a.Scenario, b.Scenario))
		}
		switch x, y := groupFigures[at].value(&a), groupFigures[at].value(&b); {
		case x != nil && y != nil:
			return sign * cmp.Compare(*x, *y)
		case x != nil:
			return -1
		case y != nil:
			return 1
		}
		return 0
	})
	return groups
}

func (p *ReportPage) sortable(key, title string, isNumber bool) column {
	c, next := column{title: title, isNumber: isNumber}, p.View
	next.Sort = key
	switch cmp.Or(p.View.Sort, "deployment") {
	case key:
		c.sorted, next.Sort = "ascending", "-"+key
	case "-" + key:
		c.sorted = "descending"
	}
	c.href = p.path() + next.Query()
	return c
}

// sortID lets htmx give the focus back to a column's link after a swap.
func sortID(title string) string {
	return "sort-" + strings.ToLower(strings.ReplaceAll(title, " ", "-"))
}

func (p *ReportPage) groupTable() *table {
	t := &table{label: "Groups", columns: []column{p.sortable("deployment", "Deployment", false), p.sortable("scenario", "Scenario", false)}}
	for _, f := range groupFigures {
		t.columns = append(t.columns, p.sortable(f.key, f.title, true))
	}
	for _, g := range p.sortedGroups() {
		row := []cell{p.deployment(g.Deployment), text(g.Scenario)}
		for _, f := range groupFigures {
			if f.show == nil {
				row = append(row, failures(g.Load))
			} else {
				row = append(row, f.show(f.value(&g)))
			}
		}
		source := figure.Absent
		if g.SummaryOnly {
			source = "summary only"
		}
		t.add(append(row, text(source))...)
	}
	t.columns = append(t.columns, column{title: "From"})
	return t.withoutEmptyColumns()
}

func (p *ReportPage) tokenTable() *table {
	t := newTable("Tokens", "Deployment", "Scenario", "#TTFT mean", "#TTFT p50", "#TTFT p95", "#TTFT p99", "#TPOT mean", "#TPOT p50", "#TPOT p95", "#TPOT p99", "#Tokens/s")
	for _, g := range p.sortedGroups() {
		if g.HasTokens() {
			t.add(p.deployment(g.Deployment), text(g.Scenario), seconds(g.TTFTMeanS), seconds(g.TTFTP50S), seconds(g.TTFTP95S), seconds(g.TTFTP99S),
				seconds(g.TPOTMeanS), seconds(g.TPOTP50S), seconds(g.TPOTP95S), seconds(g.TPOTP99S), number(g.OutputTokensPerS))
		}
	}
	return t.withoutEmptyColumns()
}

// knowsHosts reports whether the table of hosts has more to say than that of groups.
func (p *ReportPage) knowsHosts() bool {
	return slices.ContainsFunc(p.Report.Deployments, func(d report.Deployment) bool { return d.ActiveQPS != nil || d.Instances != nil })
}

func (p *ReportPage) hostTable() *table {
	t := newTable("Hosts", "Host", "#Instances", "#Failed", "#Throughput", "#Against baseline")
	for _, d := range p.hosts() {
		t.add(p.shortDeployment(d.Deployment), text(figure.Or(d.Instances, figure.Count)), failures(d.Load), rate(d.ActiveQPS), text(figure.Or(d.ThroughputRatio, figure.Times)))
	}
	return t
}

func (p *ReportPage) instanceTable() *table {
	t := newTable("Instances", "Instance", "Scenario", "#Completed", "#Failed", "#Mean", "#p95", "#Throughput", "#In flight")
	shown := p.TimelineOf()
	for _, g := range p.Report.Groups {
		for _, i := range g.Instances {
			if g.Deployment == shown {
				t.add(text(i.Instance), text(g.Scenario), count(i.Completed), failures(i.Load), seconds(i.LatencyMeanS), seconds(i.LatencyP95S), rate(i.ActiveQPS), number(i.Concurrency))
			}
		}
	}
	return t
}

func (p *ReportPage) stageTable() *table {
	t := newTable("Stages", "Deployment", "Scenario", "Stage", "#Lines", "#Mean")
	for _, s := range p.Report.Stages {
		t.add(p.shortDeployment(string(s.Deployment)), text(s.Scenario), text(s.Title()), count(s.Count), seconds(&s.MeanS))
	}
	return t
}

// stageGrowthTable names the stage that grew most in each comparison, or why there is none.
func (p *ReportPage) stageGrowthTable() *table {
	t := newTable("Stage differences", "Deployment", "Scenario", "#Latency", "Stage differences, largest first")
	for _, c := range p.Report.Ranked() {
		const named = 4
		var parts []string
		for _, s := range c.Stages[:min(len(c.Stages), named)] {
			parts = append(parts, s.Stage+" "+strings.ReplaceAll(figure.Added(s.AddedS), " ", "\u00a0"))
		}
		if about := strings.TrimPrefix(strings.Join(parts, ", ")+". "+string(c.StageNote), ". "); about != "" {
			t.add(p.shortDeployment(c.Deployment), text(c.Scenario), text(figure.Or(c.Added(), figure.Added)), prose(about))
		}
	}
	return t
}

func (p *ReportPage) warningTable() *table {
	t := newTable("Warnings", "Where", "What")
	for _, w := range p.Report.Warnings {
		t.add(prose(w.Place()), prose(w.Message))
	}
	return t
}

func (p *ReportPage) fileTable() *table {
	t := newTable("Files", "File", "Read as", "#Size")
	for _, f := range p.Report.Files {
		as := "not read"
		switch {
		case f.Kind == facts.KindResults:
			as = figure.Plural(f.Records, "request row")
		case f.Kind == facts.KindBenchmark:
			as = f.Tool + " results"
		case f.Kind == facts.KindHealthCheck:
			as = "health check"
		case f.Kind == facts.KindSettings:
			as = "settings"
		case f.Kind == facts.KindText && f.Records > 0:
			as = figure.Plural(f.Records, "stage line")
		case f.Kind == facts.KindText:
			as = "text without stage lines"
		case f.Kind == facts.KindTorchTrace:
			as = "PyTorch trace"
		case f.Kind == facts.KindNsysReport:
			as = "Nsight Systems report"
		case f.Kind == facts.KindNsysExport:
			as = "Nsight Systems export"
		case f.Kind == facts.KindTelemetry:
			as = figure.Plural(f.Records, "sample")
		case f.Kind == facts.KindManifest:
			as = figure.Plural(f.Records, "manifest row")
		case f.Kind == facts.KindCalibration:
			as = "measured batch sizes"
		case f.Kind == facts.KindEmpty:
			as = "empty"
		}
		t.add(prose(f.Path), text(as), text(figure.Bytes(f.Size)))
	}
	return t
}

func (p *ReportPage) caveatTable() *table {
	t := newTable("Caveats", "Comparison", "Caveat")
	for _, c := range p.Report.Ranked() {
		for _, caveat := range c.Caveats {
			where := p.shortDeployment(c.Deployment)
			where.text += " · " + c.Scenario
			t.add(where, prose(sentence(caveat.Word())+" "+caveat.Text))
		}
	}
	return t
}
