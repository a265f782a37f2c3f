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
	r.Telemetry, r.HostTelemetry = []Telemetry{}, []HostTelemetry{}
	for _, t := range f.Telemetry {
		mean := func(m facts.Measure) *float64 { return t.Means[m].Value() }
		if t.GPU == facts.HostIndex {
			r.HostTelemetry = append(r.HostTelemetry, HostTelemetry{t.Path, Label(t.Deployment), Label(t.Host), t.Samples, mean(facts.CPU)})
			continue
		}
		row := Telemetry{t.Path, Label(t.Deployment), Label(t.Host), &t.GPU, t.Samples, mean(facts.Utilization), mean(facts.Power), mean(facts.Clock)}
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

func (j judge) throttled() string {
	before, after := j.Base.UnderLoad(facts.Clock), j.Head.UnderLoad(facts.Clock)
	ratio := stats.Divide(after, before)
	if ratio == nil || *ratio >= throttledBelow {
		return ""
	}
	text := fmt.Sprintf("Under load the GPUs of %s ran at %s MHz, %s below the %s MHz of %s", j.name(j.Head), figure.Number(*after), figure.Percent(1-*ratio), figure.Number(*before), j.name(j.Base))
	if was, is := j.Base.UnderLoad(facts.Power), j.Head.UnderLoad(facts.Power); was != nil && is != nil {
		text += fmt.Sprintf(", drawing %s W against %s W", figure.Number(*is), figure.Number(*was))
	}
	return text + ". A power or thermal limit may explain the slowdown."
}
