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

var watchMeasures = map[string]facts.Measure{
	"gpu.utilization_pct": facts.Utilization,
	"gpu.power_w":         facts.Power,
	"gpu.sm_clock_mhz":    facts.Clock,
	"host.cpu_pct":        facts.CPU,
}

func isWatchRecord(line []byte) bool {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	return len(line) > 0 && line[0] == '{' && has(`"metric"`) && has(`"start_ns"`) && (has(`"gpu.`) || has(`"host.`))
}

// sameSample is how close in time, in seconds, the values of one sample are.
const sameSample = 0.05

func (watchFormat) read(p *parser, line []byte) {
	var record watchRecord
	if json.Unmarshal(line, &record) != nil {
		p.Faults.Add(p.line, "skipped: the line is not a record")
		return
	}
	measure, wanted := watchMeasures[record.Name]
	if !wanted {
		return
	}
	if !isPlausible(record.Value) {
		p.Faults.Add(p.line, faultValue)
		return
	}
	source := parsed.SampleSource{Host: record.Attrs.Host, GPU: facts.UnknownGPU}
	if measure == facts.CPU {
		source.GPU = facts.HostIndex
	} else if gpu := record.Attrs.GPU; gpu != nil && *gpu >= 0 {
		source.GPU = *gpu
	}
	series := p.series(source)
	if series == nil {
		return
	}
	sample := sampleFor(series, measure, float64(record.Start)/1e9)
	sample.Values[measure] = record.Value
}

// sampleFor returns the series' last sample, or adds one if that is of another time or has the measure already.
func sampleFor(series *parsed.SampleSeries, measure facts.Measure, seconds float64) *parsed.Sample {
	if len(series.Samples) > 0 {
		last := &series.Samples[len(series.Samples)-1]
		if math.Abs(seconds-last.Stamp.Seconds) <= sameSample && math.IsNaN(last.Values[measure]) {
			return last
		}
	}
	sample := emptySample()
	sample.Stamp = logtime.Stamp{Seconds: seconds, Resolution: 1e-3, HasYear: true, IsEpoch: true}
	series.Samples = append(series.Samples, sample)
	return &series.Samples[len(series.Samples)-1]
}
