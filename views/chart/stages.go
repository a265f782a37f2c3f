package chart

import (
	"fmt"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// Stages shows the stages of one scenario: the one given, if it has any.
// The bars stand side by side and are never stacked, since stages nest.
func Stages(r *report.Report, palette Palette, preferred string) *Chart {
	if len(r.Stages) == 0 {
		return nil
	}
	scenario := r.Stages[max(0, slices.IndexFunc(r.Stages, func(s report.Stage) bool { return string(s.Scenario) == preferred }))].Scenario
	const maxStages = 12
	var titles, deployments []string
	means, largest := map[[2]string]float64{}, 0.0
	for _, s := range r.Stages {
		if s.Scenario != scenario {
			continue
		}
		if !slices.Contains(titles, s.Title()) && len(titles) < maxStages {
			titles = append(titles, s.Title())
		}
		if !slices.Contains(deployments, string(s.Deployment)) && len(deployments) < paletteSize {
			deployments = append(deployments, string(s.Deployment))
		}
		means[[2]string{string(s.Deployment), s.Title()}] = s.MeanS
		largest = max(largest, s.MeanS)
	}
	slices.SortFunc(deployments, label.Natural)

	unit := unitFor(largest)
	p := newRows(unit.axis("mean time"), titles, 18+14*len(deployments)).withLegend()
	for _, deployment := range deployments {
		name := figure.Name(r.Short(deployment))
		bars := []opts.BarData{}
		for row, title := range titles {
			if mean, logged := means[[2]string{deployment, title}]; logged {
				bars = append(bars, opts.BarData{Name: fmt.Sprintf("%s\n%s %s", title, name, figure.Seconds(mean)), Value: []any{unit.of(mean), row}})
			}
		}
		p.add(charts.SingleSeries{
			Name: name, Type: "bar", Color: palette.colour(deployment), BarGap: "15%", BarCategoryGap: "22%", BarMaxWidth: "18", Data: bars,
			Label: &opts.Label{Show: opts.Bool(true), Position: "right", Formatter: "{a}", Color: "--muted", FontSize: 10},
		})
	}
	on := "These lines belong to no one scenario."
	if scenario != "" {
		on = fmt.Sprintf("On %s.", r.Title(string(scenario)))
	}
	return p.done(on, "Stages may contain one another, so they are not added up.")
}
