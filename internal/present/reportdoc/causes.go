package reportdoc

import (
	"fmt"

	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/stats"
)

// Explained is the focus, if its added time can be divided into causes, and else nil.
func (r *Report) Explained() *report.Comparison {
	if r.Focus == nil || len(r.Focus.Causes) == 0 {
		return nil
	}
	return r.Focus
}

// why explains one comparison on a page, or else the traces on their own.
func (r *Report) why() present.Section {
	section := present.Section{ID: "why", Title: r.whyTitle(), In: present.Page}
	c := r.Explained()
	if c == nil {
		section.Items = bottleneckItems(r.Bottlenecks)
		return section
	}
	section.Intro = causeMethod(c)
	section.Items = bottleneckItems(c.Bottlenecks)
	if len(c.Bottlenecks) == 0 {
		section.Items = present.Texts("No bottleneck is named, since the slowdown is under 10%.")
		if c.Classification == report.Primary || c.Classification == report.Secondary {
			section.Items = present.Texts("No bottleneck is named, since one collective dominates the trace.")
		}
	}
	for _, note := range c.CauseNotes {
		section.Items = append(section.Items, present.Item{Tag: "thin evidence", Tone: present.Warn, Text: note})
	}
	table := causeTable(c)
	table.Folded = true
	section.Tables = present.Tables(table)
	return section
}

func (r *Report) whyTitle() string {
	c := r.Focus
	switch {
	case c == nil:
		return "What holds the GPUs back?"
	case len(c.Bottlenecks) == 0:
		return fmt.Sprintf("What differs between %s and %s?", r.Short(c.Baseline), r.where(c))
	}
	return fmt.Sprintf("Why is %s slower than %s on %s?", r.Short(c.Deployment), r.Short(c.Baseline), c.Head.Title)
}

func (r *Report) slowedKernels() present.Section {
	section := present.Section{ID: "kernels", Title: "Which kernels slowed most?", In: present.Page}
	if d := report.LargestDiff(r.TraceDiffs); d != nil && r.Focus == nil {
		section.Tables = present.Tables(kernelDeltaTable(d.Kernels, d.BaseName, d.HeadName))
	}
	if c := r.Explained(); c != nil {
		section.Tables = present.Tables(kernelDeltaTable(c.Kernels, r.Short(c.Baseline), r.Short(c.Deployment)))
	}
	return section
}

// causesOfAll gives a terminal, where no comparison can be chosen, a line for each.
func (r *Report) causesOfAll() present.Section {
	section := present.Section{Heading: "Added time by cause (estimated from the traces)", In: present.Terminal}
	for _, c := range r.ranked {
		if c.Traced() {
			section.Items = append(section.Items, present.Item{Where: r.where(c), Text: c.CauseList()})
		}
	}
	return section
}

func (r *Report) causesOfVerdict() present.Section {
	section := present.Section{In: present.Comment}
	if len(r.ranked) > 0 && r.ranked[0].Traced() && len(r.ranked[0].Bottlenecks) > 0 {
		section.Notes = present.Texts("Added time, estimated from the traces: " + r.ranked[0].CauseList() + ".")
	}
	return section
}

// bottlenecks are those of the verdict.
func (r *Report) bottlenecks() present.Section {
	return present.Section{Heading: "Bottlenecks", In: present.Terminal | present.Comment, Items: bottleneckItems(r.Bottlenecks)}
}

func bottleneckItems(bottlenecks []report.Bottleneck) []present.Item {
	var items []present.Item
	for _, b := range bottlenecks {
		item := present.Item{Title: b.Title(), Text: b.Evidence, Next: b.Next}
		if b.Cause == report.Inference {
			// Without traces, all that is known is that inference got slower. That is no news in a comment.
			item.In = present.Page | present.Terminal
		}
		items = append(items, item)
	}
	return items
}

func causeMethod(c *report.Comparison) string {
	if c.Traced() {
		return "An estimate: each side's inference time is divided as its traced window is."
	}
	return "From the request rows alone. Serving is latency less inference time."
}

func causeTable(c *report.Comparison) *present.Table {
	table := present.NewTable("causes", "The causes as a table", "Cause", "#Added")
	for _, cause := range c.Causes {
		table.Add(present.Name(cause.Cause.Word()), present.Number(figure.AddedSeconds, cause.AddedS))
	}
	return table
}

func kernelDeltaTable(kernels []report.KernelDelta, base, head string) *present.Table {
	table := present.NewTable("kernels", "Kernel differences", "Kernel", "#Added per call", "#Change", "#On "+base, "#On "+head, "#Calls on "+base, "#Calls on "+head)
	for _, k := range kernels {
		table.Add(kernel(k.Name), present.Number(figure.AddedSeconds, k.AddedUS/1e6), present.Optional(figure.AsChange, stats.Finite(k.MeanUS/k.BaselineUS)),
			microseconds(k.BaselineUS), microseconds(k.MeanUS), present.Count(k.BaselineCalls), present.Count(k.Calls))
	}
	return table
}

func microseconds(us float64) present.Cell { return present.Seconds(us / 1e6) }

func kernel(name string) present.Cell {
	return present.Cell{Text: gpu.Title(name)}.With(present.Extras{Full: name})
}
