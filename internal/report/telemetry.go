package report

import (
	"fmt"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// throttledBelow is the share of the baseline's clock under which a GPU counts as throttled.
const throttledBelow = 0.95

// Telemetry is the means of one file's samples of one GPU.
type Telemetry struct {
	Path           string   `json:"path"`
	Deployment     Label    `json:"deployment"`
	Host           Label    `json:"host"`
	GPU            *int     `json:"gpu"`
	Samples        int      `json:"samples"`
	UtilizationPct *float64 `json:"utilization_pct"`
	PowerW         *float64 `json:"power_w"`
	SMClockMHz     *float64 `json:"sm_clock_mhz"`
}

// HostTelemetry is the mean of one file's samples of a host.
type HostTelemetry struct {
	Path       string   `json:"path"`
	Deployment Label    `json:"deployment"`
	Host       Label    `json:"host"`
	Samples    int      `json:"samples"`
	CPUPct     *float64 `json:"cpu_pct"`
}

func (r *Report) addTelemetry(f *facts.Facts) {
	r.Telemetry = []Telemetry{}
	r.HostTelemetry = []HostTelemetry{}
	for _, t := range f.Telemetry {
		mean := func(m facts.Measure) *float64 { return t.Means[m].Value() }
		if t.GPU == facts.HostIndex {
			r.HostTelemetry = append(r.HostTelemetry, HostTelemetry{
				Path: t.Path, Deployment: Label(t.Deployment), Host: Label(t.Host), Samples: t.Samples, CPUPct: mean(facts.CPU),
			})
			continue
		}
		row := Telemetry{
			Path: t.Path, Deployment: Label(t.Deployment), Host: Label(t.Host), GPU: &t.GPU, Samples: t.Samples,
			UtilizationPct: mean(facts.Utilization), PowerW: mean(facts.Power), SMClockMHz: mean(facts.Clock),
		}
		if t.GPU == facts.UnknownGPU {
			row.GPU = nil
		}
		r.Telemetry = append(r.Telemetry, row)
	}
	loads := map[facts.Owner]*facts.Readings{}
	for _, load := range f.Loads {
		loads[load.Owner] = &load.Readings
	}
	for i, g := range r.Groups {
		r.Groups[i].underLoad = forGroup(loads, &g)
	}
}

// UnderLoad is the mean of a measure while the group's GPUs were busy, or nil.
func (g *Group) UnderLoad(m facts.Measure) *float64 {
	if g.underLoad == nil {
		return nil
	}
	return g.underLoad.Means[m].Value()
}

func (rules caveatRules) throttled() string {
	before := rules.Base.UnderLoad(facts.Clock)
	after := rules.Head.UnderLoad(facts.Clock)
	ratio := stats.Divide(after, before)
	if ratio == nil || *ratio >= throttledBelow {
		return ""
	}
	text := fmt.Sprintf("Under load the GPUs of %s ran at %s MHz, %s below the %s MHz of %s", rules.name(rules.Head), figure.Number(*after), figure.Percent(1-*ratio), figure.Number(*before), rules.name(rules.Base))
	if was, is := rules.Base.UnderLoad(facts.Power), rules.Head.UnderLoad(facts.Power); was != nil && is != nil {
		text += fmt.Sprintf(", drawing %s W against %s W", figure.Number(*is), figure.Number(*was))
	}
	return text + ". A power or thermal limit may explain the slowdown."
}
