package views

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

// TracePage is one device of one trace.
type TracePage struct {
	parent  *ReportPage
	index   int
	trace   *report.Trace
	profile gpu.Profile
	// device is nil if the trace has no GPU work.
	device *report.Device
	bins   *gpu.Bins
	search string
}

// NewTracePage shows the device that the query's gpu names, else the first, and the kernels that match its q.
func NewTracePage(parent *ReportPage, index int, profile gpu.Profile, query url.Values) *TracePage {
	p := &TracePage{parent: parent, index: index, trace: &parent.Report.Traces[index], profile: profile, search: query.Get("q")}
	if len(profile.Devices) > 0 {
		d := profile.Devices[max(0, slices.IndexFunc(profile.Devices, func(d gpu.Device) bool { return strconv.Itoa(d.ID) == query.Get("gpu") }))]
		p.device, p.bins = new(report.NewDevice(d)), d.Bins
	}
	return p
}

func (p *TracePage) path() string { return p.parent.tracePath(p.index) }

func (p *TracePage) deviceHref(id int) string { return fmt.Sprintf("%s?gpu=%d", p.path(), id) }

func (p *TracePage) subtitle() string {
	parts := []string{string(p.trace.Deployment), string(p.trace.Scenario)}
	if p.trace.Rank != nil {
		parts = append(parts, fmt.Sprint("rank ", *p.trace.Rank))
	}
	if p.device != nil {
		parts = append(parts, fmt.Sprint("GPU ", p.device.Device), string(p.device.Name), figure.Plural(p.device.KernelCount, "kernel"))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func (p *TracePage) warnings() (messages []string) {
	for _, w := range p.parent.Report.Warnings {
		if w.Path == p.trace.Path {
			messages = append(messages, sentence(w.Message))
		}
	}
	return messages
}

func (p *TracePage) ofSpan(us float64) cell {
	return text(figure.Or(stats.Finite(us/p.device.SpanUS), figure.Percent))
}

func (p *TracePage) kernelTable() *table {
	t := newTable("Kernels", "Kernel", "Family", "#Calls", "#Total", "#Per call", "#Of the span")
	search := strings.ToLower(strings.TrimSpace(p.search))
	for _, k := range p.device.TopKernels {
		const maxKernels = 100
		if len(t.rows) == maxKernels {
			break
		}
		if family := gpu.Family(k.Name, gpu.Classify(k.Name)); strings.Contains(strings.ToLower(k.Name), search) || family == search {
			t.add(kernel(k.Name), text(family), count(k.Count), microseconds(k.TotalUS), microseconds(k.TotalUS/float64(k.Count)), p.ofSpan(k.TotalUS))
		}
	}
	return t
}

func (p *TracePage) familyTable() *table {
	t := newTable("Kernel families", "Family", "#Calls", "#Total", "#Of the span")
	for _, f := range p.device.Families {
		t.add(text(f.Name), count(f.Count), microseconds(f.TotalUS), p.ofSpan(f.TotalUS))
	}
	return t
}

func (p *TracePage) collectiveTable() *table {
	t := newTable("Collectives", "Collective", "#Calls", "#Total", "#Per call", "#Input")
	for _, c := range p.device.Collectives {
		t.add(text(c.Name), count(c.Count), microseconds(c.TotalUS), microseconds(c.TotalUS/float64(c.Count)), text(figure.Or(c.Bytes, figure.Bytes)))
	}
	return t
}

func (p *TracePage) gapTable() *table {
	t := newTable("Idle gaps", "#At", "#Length", "#Of the span", "The host was in")
	for _, gap := range p.device.Gaps {
		t.add(microseconds(gap.StartUS), microseconds(gap.DurationUS), p.ofSpan(gap.DurationUS), prose(figure.Name(gap.HostOp)))
	}
	return t
}

func (p *TracePage) stepTable() *table {
	t := newTable("Steps", "Step", "#Time")
	for _, step := range p.profile.Steps {
		t.add(text(step.Name), microseconds(float64(step.Length)/1e3))
	}
	return t
}

func (p *TracePage) stepNote() string {
	s := p.trace.Steps
	return fmt.Sprintf("%s, timed on the host: %s on average, and %s at most.", figure.Plural(s.Count, "step"), figure.Seconds(s.MeanS), figure.Seconds(s.MaxS))
}
