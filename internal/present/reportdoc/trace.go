package reportdoc

import (
	"fmt"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

// Trace is one device of one trace, from which its document is built.
type Trace struct {
	*report.Trace
	Profile gpu.Profile
	// Device is nil if the trace has no GPU work.
	Device *report.Device
	// Search is a part of a kernel's name, or a family.
	Search string
}

// Document lists a trace's sections. It has no answer.
func (t Trace) Document() *present.Document {
	if t.Device == nil {
		return &present.Document{Sections: []present.Section{t.steps()}}
	}
	return &present.Document{Sections: []present.Section{t.timeline(), t.families(), t.gaps(), t.collectives(), t.kernels(), t.steps()}}
}

func (t Trace) ofSpan(us float64) present.Cell {
	return present.Optional(figure.AsShare, stats.Finite(us/t.Device.SpanUS))
}

func (t Trace) timeline() present.Section {
	span := t.Device.SpanUS / 1e6
	figures := []present.Figure{{Name: "span", Value: figure.Seconds(span)}}
	for i, share := range t.Device.Shares() {
		figures = append(figures, present.Figure{Name: report.GPUCauses[i].Word(), Value: figure.Percent(share), Remark: figure.Seconds(share * span)})
	}
	return present.Section{ID: "timeline", Title: "Where did the time go?", Figures: figures}
}

func (t Trace) families() present.Section {
	table := present.NewTable("families", "Kernel families", "Family", "#Calls", "#Total", "#Of the span")
	for _, f := range t.Device.Families {
		table.Add(present.Name(f.Name), present.Count(f.Count), microseconds(f.TotalUS), t.ofSpan(f.TotalUS))
	}
	return present.Section{
		ID: "families", Title: "What sort of work is it?", Tables: present.Tables(table),
		Intro: "Guessed from kernel names. Kernels overlap, so the shares may add up to more than the span.",
	}
}

func (t Trace) gaps() present.Section {
	table := present.NewTable("gaps", "Idle gaps", "#At", "#Length", "#Of the span", "The host was in")
	for _, gap := range t.Device.Gaps {
		table.Add(microseconds(gap.StartUS), microseconds(gap.DurationUS), t.ofSpan(gap.DurationUS), present.Prose(figure.Name(gap.HostOp)))
	}
	return present.Section{
		ID: "gaps", Title: "What was the host doing in the largest gaps?", Intro: "The innermost operation that ran for most of each gap.", Tables: present.Tables(table),
	}
}

func (t Trace) collectives() present.Section {
	table := present.NewTable("collectives", "Collectives", "Collective", "#Calls", "#Total", "#Per call", "#Input")
	for _, c := range t.Device.Collectives {
		table.Add(present.Name(c.Name), present.Count(c.Count), microseconds(c.TotalUS), microseconds(c.TotalUS/float64(c.Count)), present.Optional(figure.InBytes, c.Bytes))
	}
	return present.Section{
		ID: "collectives", Title: "Which collectives ran?", Intro: "A collective's time includes waiting for the slowest rank.", Tables: present.Tables(table),
	}
}

func (t Trace) kernels() present.Section {
	const maxKernels = 100
	table := present.NewTable("kernels", "Kernels", "Kernel", "Family", "#Calls", "#Total", "#Per call", "#Of the span")
	search := strings.ToLower(strings.TrimSpace(t.Search))
	for _, k := range t.Device.TopKernels {
		if len(table.Rows) == maxKernels {
			break
		}
		family := gpu.Family(k.Name, gpu.Classify(k.Name))
		if family == search || strings.Contains(strings.ToLower(k.Name), search) {
			table.Add(kernel(k.Name), present.Name(family), present.Count(k.Count), microseconds(k.TotalUS), microseconds(k.TotalUS/float64(k.Count)), t.ofSpan(k.TotalUS))
		}
	}
	note := "No kernel matches."
	if len(table.Rows) > 0 {
		note = fmt.Sprintf("The largest %s that match, of %s.", figure.Count(len(table.Rows)), figure.Plural(len(t.Device.TopKernels), "kernel name"))
	}
	return present.Section{ID: "kernels", Title: "Which kernels take the time?", Tables: present.Tables(table), Notes: present.Texts(note)}
}

func (t Trace) steps() present.Section {
	if t.Steps == nil {
		return present.Section{}
	}
	table := present.NewTable("steps", "Steps", "Step", "#Time")
	for _, step := range t.Profile.Steps {
		table.Add(present.Name(step.Name), present.Seconds(float64(step.Length)/1e9))
	}
	return present.Section{
		ID: "steps", Title: "How long did each step take?", Tables: present.Tables(table),
		Intro: fmt.Sprintf("%s, timed on the host: %s on average, and %s at most.", figure.Plural(t.Steps.Count, "step"), figure.Seconds(t.Steps.MeanS), figure.Seconds(t.Steps.MaxS)),
	}
}
