package reportdoc

import (
	"slices"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

// Hosts are the deployments in the order that people expect.
func (r *Report) Hosts() []report.Deployment {
	return slices.SortedFunc(slices.Values(r.Deployments), func(a, b report.Deployment) int { return label.Natural(a.Deployment, b.Deployment) })
}

// KnowsHosts reports whether rows have times or instances. Without either, a host has nothing to show that its groups do not.
func (r *Report) KnowsHosts() bool {
	return slices.ContainsFunc(r.Deployments, func(d report.Deployment) bool { return d.ActiveQPS != nil || d.Instances != nil })
}

func (r *Report) hosts() present.Section {
	table := present.NewTable("hosts", "Hosts", "Deployment", "#Instances")
	table.AddColumns(present.Terminal, "#Completed")
	table.AddColumns(0, "#Failed", "#Throughput", "#Against baseline")
	for _, d := range r.Hosts() {
		table.Add(r.fittedDeployment(d.Deployment), present.Optional(figure.AsCount, d.Instances), present.Count(d.Completed), failures(d.Load),
			present.Optional(figure.PerSecond, d.ActiveQPS), present.Optional(figure.AsRatio, d.ThroughputRatio))
	}
	section := present.Section{
		ID: "hosts", Title: "How much does each whole host get done?", Heading: "Hosts", In: present.Terminal, Tables: present.Tables(table),
		Intro: "Over all scenarios. Against baseline is the time that the baseline would need for the same requests, over the time that this host took.",
	}
	if r.KnowsHosts() {
		section.In |= present.Page
	}
	return section
}

// TimelineOf is the deployment whose requests are shown over time: the chosen one, else the explained one, else the first.
func (r *Report) TimelineOf() string {
	names := r.ShownDeployments()
	switch {
	case slices.Contains(names, r.View.Timeline):
		return r.View.Timeline
	case r.Focus != nil:
		return r.Focus.Deployment
	case len(names) > 0:
		return names[0]
	}
	return ""
}

func (r *Report) instances() present.Section {
	table := present.NewTable("instances", "Instances", "Instance", "Scenario", "#Completed", "#Failed", "#Mean", "#p95", "#Throughput", "#In flight")
	shown := r.TimelineOf()
	for _, g := range r.Groups {
		if g.Deployment != shown {
			continue
		}
		for _, i := range g.Instances {
			table.Add(present.Name(i.Instance), present.Name(g.Title), present.Count(i.Completed), failures(i.Load),
				present.Optional(figure.InSeconds, i.LatencyMeanS), present.Optional(figure.InSeconds, i.LatencyP95S),
				present.Optional(figure.PerSecond, i.ActiveQPS), present.Optional(figure.AsNumber, i.Concurrency))
		}
	}
	return present.Section{ID: "instances", Title: "Is it one instance, or one moment?", In: present.Page, Tables: present.Tables(table)}
}
