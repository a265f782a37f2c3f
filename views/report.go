package views

import (
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/present/render"
	"stallwatch/internal/report"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views/chart"
)

// ReportPath is the address of a report's page.
func ReportPath(id string) string { return "/r/" + id }

// ReportPage is one view of a ready report.
type ReportPage struct {
	Entry  catalog.Entry
	Report *report.Report
	View   View
	Site
	// Timeline is that of TimelineOf(). Load sets it and Curves.
	Timeline facts.Timeline
	Curves   []facts.Curve
	// Focus is the comparison that is explained: the chosen one, else the verdict's. It may be nil.
	Focus *report.Comparison

	palette chart.Palette
}

// NewReportPage starts a page. The caller adds the site.
func NewReportPage(entry catalog.Entry, r *report.Report, view View) *ReportPage {
	view.Options = r.Options
	p := &ReportPage{Entry: entry, Report: r, View: view, palette: chart.NewPalette(r)}
	ranked := r.Ranked()
	at := slices.IndexFunc(ranked, func(c *report.Comparison) bool { return c.Deployment == view.Why && c.Scenario == view.On })
	if at < 0 {
		p.View.Why, p.View.On = "", ""
	}
	if len(ranked) > 0 {
		p.Focus = ranked[max(0, at)]
	}
	return p
}

// Load fetches what only the whole page needs.
func (p *ReportPage) Load(attachments render.Attachments) error {
	if deployment := p.TimelineOf(); deployment != "" {
		if err := attachments.Unpack(facts.TimelineName(deployment), &p.Timeline); err != nil {
			return err
		}
	}
	if len(p.Report.Telemetry) > 0 {
		return attachments.Unpack(facts.TelemetryName, &p.Curves)
	}
	return nil
}

func (p *ReportPage) path() string { return p.at(ReportPath(p.Entry.ID), "") }

// Files are those that can be downloaded. A share link leaves out the stage extract, which quotes the uploaded logs.
func (p *ReportPage) Files() []render.File {
	return slices.DeleteFunc(render.Files(p.Report), func(f render.File) bool { return p.Share != nil && f.Name == facts.ExtractName })
}

// arrival is how the bundle got here. The page that analyze exports has no id.
func (p *ReportPage) arrival() string {
	if p.Entry.ID == "" {
		return "analysed " + moment(p.Entry.Created)
	}
	return uploaded(p.Entry)
}

func (p *ReportPage) bundleSize() string {
	files := figure.Plural(p.Report.FileCount, "file")
	if p.Entry.ID == "" {
		return files + "."
	}
	return files + ", " + figure.Bytes(p.Entry.Size) + " as uploaded."
}

// Href is the address of this view on this server.
func (p *ReportPage) Href() string { return p.path() + p.View.Query() }

// Link is the address of this view to pass on.
func (p *ReportPage) Link() string { return p.Origin + p.Href() }

// Markdown is this view as a review comment.
func (p *ReportPage) Markdown() string {
	if p.Origin == "" {
		return render.Markdown(p.Report, render.Link{})
	}
	return render.Markdown(p.Report, render.Link{Name: p.Entry.Name, URL: p.Link()})
}

// TimelineOf is the deployment whose requests are shown over time: the chosen one, else the explained one.
func (p *ReportPage) TimelineOf() string {
	names := p.shownDeployments()
	if slices.Contains(names, p.View.Timeline) {
		return p.View.Timeline
	}
	switch {
	case p.Focus != nil:
		return p.Focus.Deployment
	case len(names) > 0:
		return names[0]
	}
	return ""
}

// shownDeployments are those that have a group in this view.
func (p *ReportPage) shownDeployments() []string {
	var names []string
	for _, g := range p.Report.Groups {
		names = append(names, g.Deployment)
	}
	return slices.Compact(names)
}

// hosts are the deployments in the order that people expect.
func (p *ReportPage) hosts() []report.Deployment {
	return slices.SortedFunc(slices.Values(p.Report.Deployments), func(a, b report.Deployment) int { return label.Natural(a.Deployment, b.Deployment) })
}

func (p *ReportPage) deployments() []string {
	var names []string
	for _, d := range p.hosts() {
		names = append(names, d.Deployment)
	}
	return names
}

// optionsQuery is the part of the view that changes figures.
func (p *ReportPage) optionsQuery() string { return View{Options: p.View.Options}.Query() }

// defaultTimeline labels the choice that follows the explained comparison.
func (p *ReportPage) defaultTimeline() string {
	if p.Focus == nil {
		return "The first"
	}
	return "As above (" + p.Report.Short(p.Focus.Deployment) + ")"
}

// whyHref is this view, with another comparison explained.
func (p *ReportPage) whyHref(c *report.Comparison) string {
	view := p.View
	view.Why, view.On = c.Deployment, c.Scenario
	return p.path() + view.Query()
}

func (p *ReportPage) focusScenario() string {
	if p.Focus == nil {
		return ""
	}
	return p.Focus.Scenario
}
