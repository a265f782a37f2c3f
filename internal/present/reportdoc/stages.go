package reportdoc

import (
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
)

func (r *Report) stages() present.Section {
	all := present.NewTable("stages", "All stage timings", "Deployment", "Scenario", "Stage", "#Lines", "#Mean")
	all.Folded = true
	for _, s := range r.Stages {
		all.Add(r.fittedDeployment(string(s.Deployment)), present.Name(r.Title(string(s.Scenario))), present.Name(s.Title()), present.Count(s.Count), present.Seconds(s.MeanS))
	}
	section := present.Section{ID: "stages", Title: "Which stage takes the time?", Heading: "Stages", In: present.Page | present.Terminal}
	if len(r.Stages) > 0 {
		section.Tables = present.Tables(r.stageGrowth(), all)
	}
	return section
}

// stageGrowth names the stages that grew most in each comparison, or why there are none.
func (r *Report) stageGrowth() *present.Table {
	const named = 4
	table := present.NewTable("stage-differences", "Stage differences", "Deployment", "Scenario", "#Latency", "Stage differences, largest first")
	table.In = present.Page
	for _, c := range r.ranked {
		var parts []string
		for _, s := range c.Stages[:min(len(c.Stages), named)] {
			parts = append(parts, s.Stage+" "+strings.ReplaceAll(figure.Added(s.AddedS), " ", "\u00a0"))
		}
		about := string(c.StageNote)
		if len(parts) > 0 {
			about = strings.Join(parts, ", ") + ". " + about
		}
		if about != "" {
			table.Add(r.fittedDeployment(c.Deployment), present.Name(c.Head.Title), present.Optional(figure.AddedSeconds, c.Added()), present.Prose(about))
		}
	}
	return table
}
