package views

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/gpu/timeline"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
)

// TracePage is a window of one device of one trace.
type TracePage struct {
	reportdoc.Trace
	// parent has the view of the report from which the reader came, and to which the page leads back.
	parent *ReportPage
	path   string
}

// NewTracePage fetches what the query's view of Traces[index] needs.
func NewTracePage(parent *ReportPage, index int, attachments files.Attachments, query url.Values) (*TracePage, error) {
	p := &TracePage{parent: parent, path: parent.Report.TracePath(index)}
	p.Trace = reportdoc.Trace{Trace: &parent.Report.Traces[index], Stored: &timeline.Trace{}, View: reportdoc.ParseTraceView(query), URL: p.url}
	if err := attachments.Unpack(facts.TraceName(index), p.Stored); err != nil {
		return nil, err
	}
	return p, p.Open(func(tile int) ([]byte, error) { return attachments(facts.TileName(index, tile)) })
}

// withReportView adds the parameters that lead back to the report as it was.
func (p *TracePage) withReportView(own url.Values) url.Values {
	query := p.parent.Report.View.Values()
	maps.Copy(query, own)
	return query
}

func (p *TracePage) url(own url.Values) string { return withQuery(p.path, p.withReportView(own)) }

// viewOfLinks is the part of the view that links change, and no control.
func (p *TracePage) viewOfLinks() url.Values {
	view := p.View
	view.Search = ""
	view.Step = ""
	return p.withReportView(view.Values())
}

// deviceHref drops the window, since each device counts time from its own start.
func (p *TracePage) deviceHref(device int) string {
	return p.url(reportdoc.TraceView{GPU: strconv.Itoa(device), Search: p.View.Search}.Values())
}

func (p *TracePage) sheet() sheet {
	if p.Device == nil {
		return sheet{Document: p.Document(), href: p.path}
	}
	additions := map[string]addition{
		"timeline":    {controls: stepChoice(p), end: deviceTimeline(p)},
		"annotations": {isHalf: true},
		"families":    {isHalf: true},
		"kernels":     {controls: searchField("Search kernels", "Search names, or a family", p.View.Search)},
	}
	return sheet{Document: p.Document(), href: p.url(p.View.Values()), additions: additions}
}

// stepOptions are the steps around the window's start. Thousands would slow every update of the page.
func (p *TracePage) stepOptions() []option {
	const eachWay = 250
	steps := p.Device.Steps
	near := slices.IndexFunc(steps, func(step gpu.DeviceStep) bool { return step.Window.End > p.Shown.Window.Start })
	list := []option{{"", "Any"}}
	for i, step := range steps {
		isChosen := strconv.Itoa(i+1) == p.View.Step
		if isChosen || (p.CanShow(step) && max(i-near, near-i) <= eachWay) {
			list = append(list, option{strconv.Itoa(i + 1), fmt.Sprintf("%d: %.40s", i+1, step.Name)})
		}
	}
	return list
}

// move is a link that changes the window. It has no href if it would change nothing.
type move struct{ id, text, href string }

func (p *TracePage) moves() []move {
	window := p.Shown.Window
	half := (window.End - window.Start) / 2
	to := func(id, text string, start, end int64) move {
		view := p.View.Showing(p.Device, gpu.Span{Start: start, End: end})
		if view == p.View.Showing(p.Device, window) {
			return move{id: id, text: text}
		}
		return move{id, text, p.url(view.Values())}
	}
	whole := p.Device.Whole()
	outwards := min(half, p.Device.Span/2-half+1)
	return []move{
		to("zoom-in", "Zoom in", window.Start+half/2, window.End-half/2),
		to("zoom-out", "Zoom out", window.Start-outwards, window.End+outwards),
		to("earlier", "← Earlier", window.Start-half, window.End-half),
		to("later", "Later →", window.Start+half, window.End+half),
		to("whole", "Whole trace", whole.Start, whole.End),
	}
}

func (p *TracePage) unmarkHref() string {
	view := p.View
	view.Mark = ""
	return p.url(view.Values())
}

func (p *TracePage) subtitle() string {
	parts := []string{string(p.Deployment), p.parent.Report.Title(string(p.Scenario))}
	if p.Rank != nil {
		parts = append(parts, fmt.Sprint("rank ", *p.Rank))
	}
	if p.Device != nil {
		parts = append(parts, fmt.Sprint("GPU ", p.Device.ID), p.Device.Name, figure.Plural(p.Device.KernelCount, "kernel"))
	}
	return dotted(parts...)
}

func (p *TracePage) warnings() (messages []string) {
	for _, w := range p.parent.Report.Warnings {
		if w.Path == p.Path {
			messages = append(messages, present.Sentence(w.Message))
		}
	}
	return messages
}
