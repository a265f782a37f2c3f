package benchtool

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/facts"
)

// Where input_config has each setting: in AIPerf, in its releases before phases, in GenAI-Perf, and in its early releases.
var (
	nvidiaModel        = []string{"models.items.name", "endpoint.model_names", "model_names", "model"}
	nvidiaConcurrency  = []string{"loadgen.concurrency", "perf_analyzer.stimulus.concurrency", "concurrency"}
	nvidiaRate         = []string{"loadgen.request_rate", "perf_analyzer.stimulus.request_rate", "request_rate"}
	nvidiaSettingPaths = slices.Concat(nvidiaModel, nvidiaConcurrency, nvidiaRate)
)

// maxPhases is more than anyone configures.
const maxPhases = 1000

// nvidiaConfig is the input_config of a summary.
type nvidiaConfig struct {
	settings
	// phases are those that are measured, by name.
	phases map[string]facts.Demand
	// warmups name the others.
	warmups []string
}

func readNVIDIAConfig(d *valueReader) nvidiaConfig {
	c := nvidiaConfig{settings: settings{}, phases: map[string]facts.Demand{}}
	d.Object(func(key string) {
		if key == "phases" {
			d.Array(func() { c.readPhase(d) })
		} else {
			c.pick(d, key, nvidiaSettingPaths)
		}
	})
	return c
}

func (c *nvidiaConfig) readPhase(d *valueReader) {
	phase := d.settings("name", "kind", "exclude_from_results", "concurrency", "users", "rate")
	isWarmup := cmp.Or(phase["kind"], phase["name"]) == "warmup" || phase["exclude_from_results"] == "true"
	switch {
	case len(c.phases)+len(c.warmups) >= maxPhases:
	case isWarmup:
		c.warmups = append(c.warmups, phase["name"])
	default:
		c.phases[phase["name"]] = limitedDemand(phase.number("concurrency", "users"), phase.number("rate"))
	}
}

// demand is the load of the whole run. It has none if its phases differ.
func (c *nvidiaConfig) demand() (load facts.Demand, isMixed bool) {
	loads := slices.Compact(slices.Collect(maps.Values(c.phases)))
	switch len(loads) {
	case 0:
		return limitedDemand(c.number(nvidiaConcurrency...), c.number(nvidiaRate...)), false
	case 1:
		return loads[0], false
	}
	return facts.Demand{}, true
}
