package views

import (
	"net/url"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/upload/catalog"
)

// ReportPath is the address of a report's page.
func ReportPath(id string) string { return "/r/" + id }

// KnownUploadPath is where an upload leads whose bytes were sent before.
func KnownUploadPath(id string) string { return ReportPath(id) + "?again=1" }

// ReportPage is one view of a ready report.
type ReportPage struct {
	Site
	Entry  catalog.Entry
	Report *reportdoc.Report
	// WasKnown says that its reader has just uploaded the same bytes again.
	WasKnown bool
	// ProfileOf is set if the report is a profile of a live run.
	ProfileOf *profiles.Profile

	// Load sets these.
	timeline facts.Timeline
	curves   []facts.Curve
	// OfferRelabelling sets these.
	offersRelabelling bool
	addedLabels       []filelabel.Label
}

// NewReportPage starts a page. Where there is no server, the site is the zero value and the entry has no ID.
func NewReportPage(site Site, entry catalog.Entry, r *report.Report, view reportdoc.View) *ReportPage {
	path := site.at(ReportPath(entry.ID), "")
	return &ReportPage{Site: site, Entry: entry, Report: reportdoc.NewReport(r, view, path)}
}

// Load fetches what only the charts need.
func (p *ReportPage) Load(attachments files.Attachments) error {
	if deployment := p.Report.TimelineOf(); deployment != "" {
		if err := attachments.Unpack(facts.TimelineName(deployment), &p.timeline); err != nil {
			return err
		}
	}
	if len(p.Report.Telemetry) > 0 {
		return attachments.Unpack(facts.TelemetryName, &p.curves)
	}
	return nil
}

// Document is this view, with its link if it has one.
func (p *ReportPage) Document() *present.Document {
	document := p.Report.Document()
	if p.Origin != "" {
		document.Link = present.Link{Text: "Full report: " + p.Entry.Name, URL: p.Origin + p.href()}
	}
	return document
}

// Files are those that can be downloaded. A share link leaves out the stage extract, which quotes the uploaded logs.
func (p *ReportPage) Files() []files.Download {
	return slices.DeleteFunc(files.Of(p.Report.Report), func(f files.Download) bool { return p.Share != nil && f.Name == facts.ExtractName })
}

func (p *ReportPage) href() string { return p.Report.Path + p.Report.View.Query() }

// optionsQuery is the part of the view that changes figures.
func (p *ReportPage) optionsQuery() string { return reportdoc.View{Options: p.Report.Options}.Query() }

// viewOfLinks is the part of the view that links change, and no control.
func (p *ReportPage) viewOfLinks() url.Values {
	view := p.Report.View
	return url.Values{"sort": {view.Sort}, "why": {view.Why}, "on": {view.On}, "fail_on": {view.FailOn}, "max_failed": {view.MaxFailed}}
}

func (p *ReportPage) subtitle() string {
	var parts []string
	if p.Report.RequestsRecorded > 0 {
		parts = append(parts, figure.Plural(p.Report.RequestsRecorded, "request"), figure.Plural(len(p.Report.Deployments), "deployment"))
	}
	if p.Report.Warmup > 0 {
		parts = append(parts, figure.Count(p.Report.Warmup)+" warm-up left out")
	}
	if p.Entry.ID == "" {
		return dotted(append(parts, "analysed "+present.Moment(p.Entry.Created))...)
	}
	return dotted(append(parts, figure.Bytes(p.Entry.Size), uploaded(p.Entry))...)
}
