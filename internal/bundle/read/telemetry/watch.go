package telemetry

import (
	"bytes"
	"encoding/json"
	"math"

	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// watchFormat is the file of `gpuagent watch`: a metric record for each value.
type watchFormat struct{}

type watchRecord struct {
	Kind, Name string
	Start      int64 `json:"start_ns"`
	Value      float64
	Attrs      struct {
		Host string
		GPU  *int
	}
}

var watchMeasures = map[string]facts.Measure{"gpu.utilization_pct": facts.Utilization, "gpu.power_w": facts.Power, "gpu.sm_clock_mhz": facts.Clock, "host.cpu_pct": facts.CPU}

func isWatchRecord(line []byte) bool {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	return len(line) > 0 && line[0] == '{' && has(`"metric"`) && has(`"start_ns"`) && (has(`"gpu.`) || has(`"host.`))
}

// sameSample is how close in time the values of one sample are.
const sameSample = 0.05

func (watchFormat) read(r *reader, line []byte) {
	var record watchRecord
	if json.Unmarshal(line, &record) != nil {
		r.Faults.Add(r.line, "skipped: the line is not a record")
		return
	}
	measure, wanted := watchMeasures[record.Name]
	if !wanted {
		return
	}
	if !plausible(record.Value) {
		r.Faults.Add(r.line, faultValue)
		return
	}
	source := parsed.SampleSource{Host: record.Attrs.Host, GPU: facts.UnknownGPU}
	if measure == facts.CPU {
		source.GPU = facts.HostIndex
	} else if gpu := record.Attrs.GPU; gpu != nil && *gpu >= 0 {
		source.GPU = *gpu
	}
	series := r.series(source)
	if series == nil {
		return
	}
	at, last := float64(record.Start)/1e9, len(series.Samples)-1
	if last < 0 || math.Abs(at-series.Samples[last].Stamp.Seconds) > sameSample || !math.IsNaN(series.Samples[last].Values[measure]) {
		series.Samples, last = append(series.Samples, emptySample()), last+1
		series.Samples[last].Stamp = logtime.Stamp{Seconds: at, Resolution: 1e-3, HasYear: true, IsEpoch: true}
	}
	series.Samples[last].Values[measure] = record.Value
}
