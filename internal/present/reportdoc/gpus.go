package reportdoc

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
)

// TracePath is the address of the page of Traces[index].
func (r *Report) TracePath(index int) string { return fmt.Sprintf("%s/traces/%d", r.Path, index) }

// traceURL carries the report's view, which the trace's page hands back, so that its reader returns to it.
func (r *Report) traceURL(index int, view TraceView) string {
	query := r.View.Values()
	maps.Copy(query, view.Values())
	return strings.TrimSuffix(r.TracePath(index)+"?"+query.Encode(), "?")
}

// traces has each file's name first on a page, where it is a link, and last in a terminal, where its length would push the figures away.
func (r *Report) traces() present.Section {
	const maxWaits, maxOpenTraces = 10, 8
	table := present.NewTable("traces", "Each trace, with a link to its timeline")
	table.AddColumns(present.Page, "Trace")
	table.AddColumns(0, "Deployment")
	table.AddColumns(present.Page, "Scenario")
	table.AddColumns(0, "#Rank", "#GPU", "#Span", "#Compute", "#Communication", "#Copies", "#Idle")
	table.AddColumns(present.Terminal, "Path")
	for i, trace := range r.Traces {
		start := func(gpu string) []present.Cell {
			file := pathCell(trace.Path)
			if trace.Opened {
				file.URL = r.traceURL(i, TraceView{GPU: gpu})
			}
			return []present.Cell{file, r.shortDeployment(string(trace.Deployment)), present.Name(r.Title(string(trace.Scenario))), present.Optional(figure.AsCount, trace.Rank)}
		}
		path := []present.Cell{pathCell(trace.Path)}
		if len(trace.Devices) == 0 {
			noFigures := slices.Repeat([]present.Cell{present.Absent}, len(table.Columns)-len(start(""))-1)
			table.Add(slices.Concat(start(""), noFigures, path)...)
		}
		for at, d := range trace.Devices {
			figures := []present.Cell{present.Count(d.Device), microseconds(d.SpanUS)}
			for _, share := range d.Shares() {
				figures = append(figures, present.Share(share))
			}
			gpu := "" // the page opens on the first
			if at > 0 {
				gpu = strconv.Itoa(d.Device)
			}
			table.Add(slices.Concat(start(gpu), figures, path)...)
		}
	}
	// Beside requests, the chart has the answer, and a long table is for those who ask.
	table.Folded = len(r.Groups) > 0 && len(table.Rows) > maxOpenTraces
	section := present.Section{ID: "traces", Title: "Where did each GPU's time go?", Heading: "Traces", In: present.Page | present.Terminal, Tables: present.Tables(table)}
	for _, wait := range r.Waits[:min(len(r.Waits), maxWaits)] {
		section.Items = append(section.Items, present.Item{Tag: "waiting", Tone: present.Warn, Text: wait.Text + " (" + wait.Path + ")", In: present.Page})
	}
	return section
}

// pathCell keeps the end of a long path on a page, since that is where files differ.
func pathCell(path string) present.Cell {
	const maxRunes = 44
	text := path
	if runes := []rune(path); len(runes) > maxRunes {
		text = "…" + string(runes[len(runes)-maxRunes:])
	}
	return present.Cell{Text: text}.With(present.Extras{Full: path})
}

func (r *Report) telemetry() present.Section {
	gpus := present.NewTable("telemetry", "Means of each file and GPU", "Deployment")
	gpus.AddColumns(present.Page, "Host")
	gpus.AddColumns(0, "#GPU", "#Samples", "#Utilisation %", "#Power W", "#Clock MHz", "Path")
	for _, row := range r.Telemetry {
		gpus.Add(r.shortDeployment(string(row.Deployment)), present.Name(row.Host), present.Optional(figure.AsCount, row.GPU), present.Count(row.Samples),
			present.Optional(figure.AsNumber, row.UtilizationPct), present.Optional(figure.AsNumber, row.PowerW), present.Optional(figure.AsNumber, row.SMClockMHz), pathCell(row.Path))
	}
	hosts := present.NewTable("host-telemetry", "Means of each file and host", "Deployment", "Host", "#Samples", "#CPU %", "Path")
	hosts.In = present.Page
	for _, row := range r.HostTelemetry {
		hosts.Add(r.shortDeployment(string(row.Deployment)), present.Name(strings.TrimSpace(string(row.Host))), present.Count(row.Samples),
			present.Optional(figure.AsNumber, row.CPUPct), pathCell(row.Path))
	}
	// Beside requests the means are a detail. Without any, they are the report.
	gpus.Folded = len(r.Groups) > 0
	hosts.Folded = gpus.Folded
	return present.Section{
		ID: "telemetry", Title: "Did the GPUs hold their clocks?", Intro: "A line for each GPU.", Heading: "GPU telemetry (means)",
		In: present.Page | present.Terminal, Tables: present.Tables(gpus, hosts),
	}
}
