package reportdoc

import (
	"fmt"
	"strconv"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

// sources shows what each file was understood as. A terminal has it only where nothing was compared, when it is what to mend.
func (r *Report) sources() present.Section {
	table := present.NewTable("sources", "What each file of requests was read as", "File", "#Part", "Deployment", "Scenario", "Work", "Load", "Instance", "Repeat", "#Requests", "Left out, since")
	leftOut := 0
	for i, s := range r.Sources {
		why := present.Absent
		if s.LeftOut != "" {
			why = present.Prose(string(s.LeftOut))
			leftOut++
		}
		file := pathCell(s.Path)
		if r.LinksSources {
			file.URL = r.URL(func(v *View) { v.Relabel = strconv.Itoa(i + 1) }) + "#relabel"
		}
		table.Add(file, present.Optional(figure.AsCount, s.Part), r.fittedDeployment(string(s.Deployment)), present.Name(s.Name), present.Name(report.DescribeWork(s.Conditions.Work)),
			present.Name(s.Conditions.Demand.String()), present.Name(s.Instance), present.Name(s.Repeat), present.Count(s.Requests), why)
	}
	section := present.Section{
		ID: "sources", Title: "How was each file understood?", Heading: "Files of requests", In: present.Page, Tables: present.Tables(table),
		Intro: "A row for each run, or for a file's requests that have the same labels.",
	}
	if leftOut > 0 {
		section.Intro += " Left out: " + figure.Count(leftOut) + "."
	}
	if len(r.Labels) > 0 {
		section.Intro += " They were read with " + figure.Plural(len(r.Labels), "label") + "."
	}
	if len(r.Comparisons) == 0 && len(r.Deployments) > 1 {
		section.In |= present.Terminal
	}
	if r.SourceCount > len(r.Sources) {
		section.Notes = present.Texts(fmt.Sprintf("These are the first %s of %s.", figure.Count(len(r.Sources)), figure.Count(r.SourceCount)))
	}
	return section
}

// PickedSource is the one that the view picks for relabelling, or the zero value.
func (r *Report) PickedSource() report.Source {
	row, err := strconv.Atoi(r.View.Relabel)
	if err != nil || row < 1 || row > len(r.Sources) {
		return report.Source{}
	}
	return r.Sources[row-1]
}

// runs lists the repeats of each group that has several.
func (r *Report) runs() present.Section {
	table := present.NewTable("runs", "Repeats", "Deployment", "Scenario", "Run", "#Completed", "#Failed", "#Mean")
	for _, g := range r.sortedGroups() {
		if len(g.Runs) < 2 {
			continue
		}
		for _, run := range g.Runs {
			table.Add(r.fittedDeployment(g.Deployment), present.Name(g.Title), pathCell(run.Path), present.Count(run.Completed), present.Count(run.Failed), present.Optional(figure.InSeconds, run.LatencyMeanS))
		}
	}
	return present.Section{
		ID: "runs", Title: "How far apart are the repeats?", Heading: "Repeats", In: present.Page | present.Terminal, Tables: present.Tables(table),
		Intro: "They are pooled in their group. Where both sides have several, the interval comes from the spread between them.",
	}
}
