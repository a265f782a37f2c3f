package report

import (
	"stallwatch/internal/facts"
	"stallwatch/internal/sniff"
)

// Trace is a profile in the bundle.
type Trace struct {
	Path       string     `json:"path"`
	Kind       sniff.Kind `json:"kind"`
	Deployment Label      `json:"deployment"`
	Scenario   Label      `json:"scenario"`
}

func (r *Report) addTraces(traces []facts.Trace) {
	r.Traces = []Trace{}
	for _, t := range traces {
		r.Traces = append(r.Traces, Trace{t.Path, t.Kind, Label(t.Deployment), Label(t.Scenario)})
	}
}
