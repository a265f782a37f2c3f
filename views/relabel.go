package views

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"stallwatch/internal/facts/filelabel"
	"stallwatch/internal/report"
)

// OfferRelabelling gives the page a form for labels, and lists those that were added. It is for a writer.
func (p *ReportPage) OfferRelabelling(added []filelabel.Label) {
	p.offersRelabelling = true
	p.addedLabels = added
	p.Report.LinksSources = !p.Entry.ArchiveExpired
}

// labelField is one of the form's optional fields. Its placeholder is what the picked file is read as now.
type labelField struct{ title, name, placeholder string }

func labelFields(picked report.Source) []labelField {
	return []labelField{
		{"Deployment", "deployment", string(picked.Deployment)},
		{"Scenario", "scenario", picked.Name},
		{"Repeat", "repeat", string(picked.Repeat)},
		{"Instance", "instance", string(picked.Instance)},
		{"Concurrency", "concurrency", loadText(picked.Conditions.Demand.Concurrency)},
		{"Requests a second", "rate", loadText(picked.Conditions.Demand.Rate)},
		{"Model", "model", string(picked.Model)},
	}
}

func loadText(load float64) string {
	if load == 0 {
		return ""
	}
	return strconv.FormatFloat(load, 'g', -1, 64)
}

func partText(picked report.Source) string {
	if picked.Part == nil {
		return ""
	}
	return strconv.Itoa(*picked.Part)
}

func (p *ReportPage) hasParts() bool {
	return slices.ContainsFunc(p.Report.Sources, func(s report.Source) bool { return s.Part != nil })
}

// labelPaths are the files that were read, and their folders, for the form to suggest.
func (p *ReportPage) labelPaths() []string {
	var paths []string
	for _, file := range p.Report.Files {
		for place := file.Path; file.Records > 0 && place != path.Dir(place); place = path.Dir(place) {
			paths = append(paths, place)
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return paths[:min(len(paths), maxTableRows)]
}

// describeLabel says in words what a label states.
func describeLabel(l filelabel.Label) string {
	var parts []string
	say := func(field, value string) {
		if value != "" {
			parts = append(parts, field+" "+value)
		}
	}
	sayLoad := func(field string, load *float64) {
		if load != nil {
			say(field, cmp.Or(loadText(*load), "unlimited"))
		}
	}
	if l.Part > 0 {
		say("part", strconv.Itoa(l.Part))
	}
	say("deployment", l.Deployment)
	say("scenario", l.Scenario)
	say("repeat", l.Repeat)
	say("instance", l.Instance)
	sayLoad("concurrency", l.Concurrency)
	sayLoad("rate", l.Rate)
	say("model", l.Model)
	switch {
	case l.LeavesOut():
		parts = append(parts, "left out")
	case l.LeaveOut != nil:
		parts = append(parts, "counted again")
	}
	return dotted(parts...)
}
