package views

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/present"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/views/chart"
)

// TracePage is one device of one trace.
type TracePage struct {
	reportdoc.Trace
	// parent has the view of the report from which the reader came, and to which the page leads back.
	parent *ReportPage
	path   string
	bins   *gpu.Bins
}

// NewTracePage shows the device that the query's gpu names, else the first, and the kernels that match its q.
func NewTracePage(parent *ReportPage, index int, profile gpu.Profile, query url.Values) *TracePage {
	trace := reportdoc.Trace{Trace: &parent.Report.Traces[index], Profile: profile, Search: query.Get("q")}
	p := &TracePage{Trace: trace, parent: parent, path: parent.Report.TracePath(index)}
	if len(profile.Devices) > 0 {
		at := slices.IndexFunc(profile.Devices, func(d gpu.Device) bool { return strconv.Itoa(d.ID) == query.Get("gpu") })
		device := profile.Devices[max(0, at)]
		p.Device = new(report.NewDevice(device))
		p.bins = device.Bins
	}
	return p
}

// viewOf is the parameters, but for the search, that show a device.
func (p *TracePage) viewOf(device int) url.Values {
	query := p.parent.Report.View.Values()
	query.Set("gpu", strconv.Itoa(device))
	return query
}

func (p *TracePage) deviceHref(device int) string {
	query := p.viewOf(device)
	query.Set("q", p.Search)
	return withQuery(p.path, query)
}

func (p *TracePage) sheet() sheet {
	if p.Device == nil {
		return sheet{Document: p.Document(), href: p.path}
	}
	return sheet{Document: p.Document(), href: p.deviceHref(p.Device.Device), additions: map[string]addition{
		"timeline": {charts: plots("compute, communication, copies and idle time", chart.DeviceTimeline(p.bins))},
		"families": {isHalf: true},
		"gaps":     {isHalf: true},
		"kernels":  {controls: searchField("Search kernels", "Search names, or a family", p.Search)},
	}}
}

func (p *TracePage) subtitle() string {
	parts := []string{string(p.Deployment), p.parent.Report.Title(string(p.Scenario))}
	if p.Rank != nil {
		parts = append(parts, fmt.Sprint("rank ", *p.Rank))
	}
	if p.Device != nil {
		parts = append(parts, fmt.Sprint("GPU ", p.Device.Device), string(p.Device.Name), figure.Plural(p.Device.KernelCount, "kernel"))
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
