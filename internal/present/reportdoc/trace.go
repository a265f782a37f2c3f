package reportdoc

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/gpu/timeline"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

// maxTraceRows is how many kernels, operators or shapes a table lists.
const maxTraceRows = 100

// Trace is a window of one device of one trace, from which its document is built.
type Trace struct {
	*report.Trace
	Stored *timeline.Trace
	View   TraceView
	// Device is nil if the trace has no GPU work.
	Device *gpu.Device
	Shown  timeline.View
	// URL is the page's address with a view's parameters.
	URL func(url.Values) string
}

// Open measures the view's window of the device that it names, else of the first.
func (t *Trace) Open(fetch timeline.Fetch) error {
	devices := t.Stored.Devices
	if len(devices) == 0 {
		return nil
	}
	at := max(0, slices.IndexFunc(devices, func(d gpu.Device) bool { return strconv.Itoa(d.ID) == t.View.GPU }))
	t.Device = &devices[at]
	t.View.GPU = strconv.Itoa(t.Device.ID)
	if !t.Stored.HasEvents() {
		t.View = TraceView{GPU: t.View.GPU, Search: t.View.Search}
	}
	window, err := t.View.Window(t.Device)
	if err != nil {
		return err
	}
	t.Shown, err = t.Stored.View(at, window, t.View.Mark, fetch)
	if t.IsWhole() {
		t.Shown.Collectives = t.StoredDevice(at).Collectives // these were matched with the other ranks'
	}
	return err
}

// IsWhole reports whether the window is the device's whole span.
func (t *Trace) IsWhole() bool { return t.Shown.Window == t.Device.Whole() }

// Document lists a trace's sections. It has no answer.
func (t *Trace) Document() *present.Document {
	if t.Device == nil {
		return &present.Document{Sections: []present.Section{t.steps()}}
	}
	return &present.Document{Sections: []present.Section{
		t.timeline(), t.idle(), t.gaps(), t.operators(), t.annotations(), t.families(), t.collectives(), t.kernels(), t.steps(),
	}}
}

func nanoseconds(ns int64) present.Cell { return present.Seconds(float64(ns) / 1e9) }

func (t *Trace) ofSpan(ns int64) present.Cell {
	return present.Optional(figure.AsShare, stats.Finite(float64(ns)/float64(t.Shown.Span)))
}

// linked makes a cell lead to a stretch of the timeline, with as much again on either side.
func (t *Trace) linked(cell present.Cell, place gpu.Span, mark string) present.Cell {
	if !t.Stored.HasEvents() {
		return cell
	}
	margin := min(place.End-place.Start, t.Device.Span/2)
	view := t.View.Showing(t.Device, gpu.Span{Start: place.Start - margin, End: place.End + margin})
	view.Mark = mark
	extras := cell.More()
	extras.URL = t.URL(view.Values()) + "#timeline"
	return cell.With(extras)
}

func (t *Trace) timeline() present.Section {
	span := float64(t.Shown.Span) / 1e9
	figures := []present.Figure{{Name: "span", Value: figure.Seconds(span)}}
	for i, share := range report.NewDevice(gpu.Device{Figures: gpu.Figures{Times: t.Shown.Times}}).Shares() {
		figures = append(figures, present.Figure{Name: report.GPUCauses[i].Word(), Value: figure.Percent(share), Remark: figure.Seconds(share * span)})
	}
	section := present.Section{ID: "timeline", Title: "Where did the time go?", Figures: figures, Intro: "Every figure on this page is of the window that the timeline shows."}
	switch {
	case !t.Stored.HasEvents():
		section.Intro = "An earlier release read this trace, and kept only this outline of it. Upload it again to zoom, and for its operators."
	case !t.IsWhole():
		section.Figures[0].Name = "window"
		section.Figures[0].Remark = "of " + figure.Seconds(float64(t.Device.Span)/1e9)
	}
	return section
}

func (t *Trace) idle() present.Section {
	section := present.Section{ID: "idle", Title: "Why was the GPU idle?", Intro: "By the state of the launch that ended each gap."}
	causes := t.Shown.IdleCauses
	if causes == nil || t.Shown.Idle == 0 {
		return section
	}
	for i, part := range causes.Parts() {
		if part > 0 {
			share := figure.Percent(float64(part) / float64(t.Shown.Idle))
			section.Figures = append(section.Figures, present.Figure{Name: gpu.IdleCauseWords[i], Value: share, Remark: figure.Seconds(float64(part) / 1e9)})
		}
	}
	advice := t.ExplainIdle(&t.Shown.Figures)
	section.Items = []present.Item{{Text: advice.Evidence, Next: advice.Next}}
	const maxHostOps = 8
	table := present.NewTable("idle", "What the host was in while the GPU waited for it", "The host was in", "#Idle", "#Of all idle", "#Gaps")
	hostOps := gpu.Totals{}
	hostOps.AddAll(t.Shown.LateHostOps)
	hostOps.AddAll(t.Shown.SlowLaunches)
	for _, op := range firstOf(hostOps.Sorted(), maxHostOps) {
		table.Add(t.linked(present.Name(op.Name), op.Longest, ""), nanoseconds(op.Time), present.Share(float64(op.Time)/float64(t.Shown.Idle)), present.Count(op.Count))
	}
	section.Tables = present.Tables(table)
	return section
}

func firstOf[T any](items []T, most int) []T { return items[:min(len(items), most)] }

func (t *Trace) gaps() present.Section {
	table := present.NewTable("gaps", "Idle gaps", "#Length", "#At", "#Of the span", "Mostly", "The host was in")
	for _, gap := range t.Shown.Gaps {
		place := gpu.Span{Start: t.Device.Start + gap.Start, End: t.Device.Start + gap.Start + gap.Length}
		cause := present.Absent
		if gap.Causes != (gpu.IdleCauses{}) {
			cause = present.Name(gpu.IdleCauseWords[gap.Causes.Main()])
		}
		table.Add(t.linked(nanoseconds(gap.Length), place, ""), nanoseconds(gap.Start), t.ofSpan(gap.Length), cause, present.Prose(figure.Name(gap.HostOp)))
	}
	return present.Section{
		ID: "gaps", Title: "What was the host doing in the largest gaps?", Intro: "The innermost operation that ran for most of each gap.", Tables: present.Tables(table),
	}
}

func (t *Trace) operators() present.Section {
	peak := gpu.PeakTFLOPS(t.Device.Name)
	columns := []string{"#GPU time", "#Of the span", "#Calls", "#Per call", "#TFLOP/s", "#Of the peak"}
	figures := func(total gpu.Total) []present.Cell {
		o := report.NewOperator(total, "", peak)
		return []present.Cell{
			nanoseconds(total.Time), t.ofSpan(total.Time), present.Count(o.Calls), microseconds(o.GPUUS / float64(o.Calls)),
			present.Optional(figure.AsNumber, o.TFLOPS), present.Optional(figure.AsShare, o.PeakShare),
		}
	}
	name := func(total gpu.Total) []present.Cell {
		return []present.Cell{t.linked(present.Name(total.Name), total.Longest, total.Name)}
	}
	byName := present.NewTable("operators", "Operators", slices.Concat([]string{"Operator"}, columns)...)
	for _, total := range firstOf(t.Shown.Operators, maxTraceRows) {
		byName.Add(slices.Concat(name(total), figures(total))...)
	}
	byShapes := present.NewTable("shapes", "By input shape", slices.Concat([]string{"Operator"}, columns, []string{"Inputs"})...)
	byShapes.Folded = true
	for _, total := range firstOf(t.Shown.Shapes, maxTraceRows) {
		byShapes.Add(append(slices.Concat(name(total.Total), figures(total.Total)), present.Name(total.Shapes))...)
	}
	section := present.Section{
		ID: "operators", Title: "Which operators take the time?", Tables: present.Tables(byName, byShapes),
		Intro: "Each has the kernels and copies that it launched itself. A name leads to the longest of them.",
	}
	switch {
	case len(t.Shown.Operators) == 0:
	case len(t.Shown.Shapes) == 0:
		section.Notes = present.Texts("No input shapes were recorded here. With record_shapes=True there is a table of them, and TFLOP/s for matrix multiplies.")
	case peak > 0:
		section.Notes = present.Texts(fmt.Sprintf("The peak is %s TFLOP/s, dense and in 16 bits. Calls in other types are not set against it.", figure.Number(peak)))
	}
	return section
}

func (t *Trace) annotations() present.Section {
	table := present.NewTable("annotations", "Annotations", "Range", "#GPU time", "#Of the span", "#Kernels")
	for _, total := range firstOf(t.Shown.Annotations, maxTraceRows) {
		table.Add(t.linked(present.Name(total.Name), total.Longest, ""), nanoseconds(total.Time), t.ofSpan(total.Time), present.Count(total.Count))
	}
	return present.Section{
		ID: "annotations", Title: "Which marked ranges take the time?", Tables: present.Tables(table),
		Intro: "Those of record_function and NVTX. Each has all that was launched in it, copies and inner ranges included.",
	}
}

func (t *Trace) families() present.Section {
	table := present.NewTable("families", "Kernel families", "Family", "#Total", "#Of the span", "#Calls")
	for _, f := range t.Shown.Families {
		table.Add(present.Name(f.Name), nanoseconds(f.Time), t.ofSpan(f.Time), present.Count(f.Count))
	}
	return present.Section{
		ID: "families", Title: "What sort of work is it?", Tables: present.Tables(table),
		Intro: "Guessed from kernel names. Kernels overlap, so the shares may add up to more than the span.",
	}
}

func (t *Trace) collectives() present.Section {
	table := present.NewTable("collectives", "Collectives", "Collective", "#Total", "#Waiting", "#Transfer", "#Calls", "#Per call", "#Input", "#Bus GB/s")
	areMatched := true
	for _, total := range t.Shown.Collectives {
		c := report.NewTotal(total)
		waiting, transfer := present.Absent, present.Absent
		if total.Wait != nil {
			waiting = nanoseconds(*total.Wait)
			transfer = nanoseconds(total.Time - *total.Wait)
		}
		areMatched = areMatched && total.Wait != nil
		table.Add(t.linked(present.Name(c.Name), total.Longest, ""), nanoseconds(total.Time), waiting, transfer, present.Count(c.Count),
			microseconds(c.TotalUS/float64(c.Count)), present.Optional(figure.InBytes, c.Bytes), present.Optional(figure.AsNumber, c.BusGBps))
	}
	section := present.Section{ID: "collectives", Title: "Which collectives ran?", Tables: present.Tables(table)}
	const unsplit = " the time includes waiting for the slowest rank, and a bandwidth is a lower bound."
	switch {
	case areMatched:
		section.Intro = "A call's transfer is the time of the rank that took the least. The rest is waiting for peers."
	case t.IsWhole():
		section.Intro = "Where no other rank's trace has the same calls," + unsplit
	default:
		section.Intro = "Ranks are matched only over the whole trace. Here" + unsplit
	}
	return section
}

func (t *Trace) kernels() present.Section {
	table := present.NewTable("kernels", "Kernels", "Kernel", "#Total", "#Of the span", "#Calls", "#Per call", "Family")
	search := strings.ToLower(strings.TrimSpace(t.View.Search))
	familyOf := t.Stored.Families()
	for _, k := range t.Shown.Kernels {
		if len(table.Rows) == maxTraceRows {
			break
		}
		family := familyOf(k.Name)
		if strings.Contains(strings.ToLower(family), search) || strings.Contains(strings.ToLower(k.Name), search) {
			name := kernel(k.Name)
			table.Add(t.linked(name, k.Longest, name.Text), nanoseconds(k.Time), t.ofSpan(k.Time), present.Count(k.Count), present.Seconds(float64(k.Time)/float64(k.Count)/1e9), present.Name(family))
		}
	}
	note := "No kernel matches."
	if len(table.Rows) > 0 {
		note = fmt.Sprintf("The largest %s that match, of %s.", figure.Count(len(table.Rows)), figure.Plural(len(t.Shown.Kernels), "kernel name"))
	}
	return present.Section{ID: "kernels", Title: "Which kernels take the time?", Tables: present.Tables(table), Notes: present.Texts(note)}
}

func (t *Trace) steps() present.Section {
	if t.Steps == nil {
		return present.Section{}
	}
	table := present.NewTable("steps", "Steps", "Step", "#Time", "#GPU time", "#Kernels and copies")
	if t.Device == nil || !t.Stored.HasEvents() {
		for _, step := range t.Stored.Steps {
			table.Add(present.Name(step.Name), nanoseconds(step.Length))
		}
	} else {
		for i, step := range t.Device.Steps {
			if !t.IsWhole() && gpu.Overlap(step.Window, t.Shown.Window) == 0 {
				continue
			}
			name := present.Name(step.Name)
			if t.CanShow(step) {
				view := t.View
				view.From = ""
				view.To = ""
				view.Step = strconv.Itoa(i + 1)
				name = name.With(present.Extras{URL: t.URL(view.Values()) + "#timeline"})
			}
			table.Add(name, nanoseconds(step.Length), nanoseconds(step.Time), present.Count(step.Activities))
		}
	}
	note := ""
	if t.Device != nil && t.Device.StepCount > len(t.Device.Steps) {
		note = "Only the first " + figure.Plural(len(t.Device.Steps), "step") + " are listed here, and marked on the timeline."
	}
	return present.Section{
		ID: "steps", Title: "How long did each step take?", Tables: present.Tables(table), Notes: present.Texts(note),
		Intro: fmt.Sprintf("The whole trace has %s, timed on the host: %s on average, and %s at most.", figure.Plural(t.Steps.Count, "step"), figure.Seconds(t.Steps.MeanS), figure.Seconds(t.Steps.MaxS)),
	}
}

// CanShow reports whether any of a step lies in the device's span.
func (t *Trace) CanShow(step gpu.DeviceStep) bool {
	return gpu.Overlap(step.Window, t.Device.Whole()) > 0
}
