package report

import (
	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

// Operator is the GPU time of the work that an operator launched.
type Operator struct {
	Name string `json:"name"`
	// Shapes is set where the calls are divided by their inputs.
	Shapes string  `json:"shapes,omitempty"`
	Calls  int     `json:"calls"`
	GPUUS  float64 `json:"gpu_us"`
	// Flops and TFLOPS are of the calls whose shapes give them. PeakShare is null unless those are all in 16 bits, on a known device.
	Flops     *float64 `json:"flops"`
	TFLOPS    *float64 `json:"tflops"`
	PeakShare *float64 `json:"peak_share"`
}

// NewOperator takes the peak of the device that did the work, or 0.
func NewOperator(t gpu.Total, shapes string, peakTFLOPS float64) Operator {
	o := Operator{Name: t.Name, Shapes: shapes, Calls: t.Count, GPUUS: micros(t.Time)}
	if t.Flops == 0 {
		return o
	}
	o.Flops = &t.Flops
	const nanosecondsPerTera = 1e3
	o.TFLOPS = stats.Finite(t.Flops / float64(t.FlopTime) / nanosecondsPerTera)
	if t.OtherFlops == 0 {
		o.PeakShare = stats.Divide(o.TFLOPS, &peakTFLOPS)
	}
	return o
}

// commonPeak is 0 unless all devices have the same.
func commonPeak(devices []gpu.Device) (peak float64) {
	for i, d := range devices {
		own := gpu.PeakTFLOPS(d.Name)
		if i > 0 && own != peak {
			return 0
		}
		peak = own
	}
	return peak
}
