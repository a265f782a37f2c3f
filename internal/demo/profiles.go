package demo

import (
	"fmt"
	"slices"
	"time"
)

const (
	tracedSteps = 5
	layers      = 12
	dispatch    = 20 * time.Microsecond // what an operator takes the host
	// Of the time that sharing the host adds, this much is communication and the rest is the host's.
	communicationShare = 0.85
)

// profile writes a phase's telemetry, and a trace of each rank for the first job of each scenario.
func (g generator) profile(deployment string, jobs []job, start time.Time, ends map[int]time.Time) {
	for i, j := range jobs {
		if slices.IndexFunc(jobs, func(other job) bool { return other.scenario == j.scenario }) != i {
			continue
		}
		for rank := range 2 {
			g.trace(fmt.Sprintf("%s/instance%d/%s/rank%d.pt.trace.json", deployment, j.instance, j.scenario, rank), j, rank)
		}
	}

	path := deployment + "/nvidia-smi.csv"
	g.write(path, "timestamp, index, utilization.gpu [%%], power.draw [W], clocks.current.sm [MHz]\n")
	for at := start.Add(-30 * time.Second); at.Before(ends[0].Add(30 * time.Second)); at = at.Add(10 * time.Second) {
		for gpu := range 2 {
			utilization, power, clock := 0.0, 72.0, 345.0 // an idle GPU's
			if at.After(start) && at.Before(ends[0]) {
				utilization = 99 - 6*g.random.Float64()
				power = 640/jobs[0].slowdown + 40*g.random.Float64()
				clock = 1980 - 15*float64(g.random.IntN(3))
			}
			g.write(path, "%s, %d, %.0f %%, %.2f W, %.0f MHz\n", at.Format("2006/01/02 15:04:05.000"), gpu, utilization, power, clock)
		}
	}
}

// trace writes a few denoising steps, as the PyTorch profiler would.
func (g generator) trace(path string, j job, rank int) {
	const stepsInRequest = 30
	layer := denoiseSeconds[j.scenario] / stepsInRequest / layers
	added := 0.83 * (j.slowdown - 1)
	work := []struct {
		operator, category, name string
		share                    float64
	}{
		{"aten::native_layer_norm", "kernel", "layer_norm_kernel<bf16>", 0.04},
		{"aten::_flash_attention_forward", "kernel", "flash_fwd_kernel<bf16, 128>", 0.45},
		{"record_param_comms", "kernel", "ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 0.09 + communicationShare*added},
		{"aten::mm", "kernel", "sm90_xmma_gemm_bf16", 0.33},
		{"aten::gelu", "kernel", "vectorized_elementwise_kernel<gelu>", 0.04},
		{"aten::copy_", "gpu_memcpy", "Memcpy DtoD", 0.01},
		{"", "user_annotation", "build the mask", 0.04 + (1-communicationShare)*added},
	}
	g.write(path, `{"distributedInfo": {"rank": %d}, "deviceProperties": [{"id": %d, "name": "generated GPU"}], "traceEvents": [`, rank, rank)
	const hostProcess = 100
	launches := 0
	event := func(category, name string, process int, from, to time.Duration, separator string) {
		g.write(path, "\n"+`{"ph": "X", "cat": %q, "name": %q, "pid": %d, "tid": 7, "ts": %d, "dur": %d, "args": {"correlation": %d}}%s`,
			category, name, process, from.Microseconds(), (to - from).Microseconds(), launches, separator)
	}
	now := time.Second
	for step := range tracedSteps {
		began := now
		for range layers {
			asked := now // the host launches a whole layer at once, and the GPU follows
			now += dispatch
			for _, w := range work {
				end := now + g.about(layer*w.share).Truncate(time.Microsecond)
				if w.operator == "" {
					event(w.category, w.name, hostProcess, now, end, ",")
				} else {
					launches++
					event("cpu_op", w.operator, hostProcess, asked, asked+dispatch, ",")
					event("cuda_runtime", "cudaLaunchKernel", hostProcess, asked+dispatch/2, asked+dispatch*3/4, ",")
					event(w.category, w.name, rank, now, end, ",")
					asked += dispatch
				}
				now = end
			}
		}
		separator := ","
		if step == tracedSteps-1 {
			separator = "\n]}\n"
		}
		event("user_annotation", fmt.Sprint("ProfilerStep#", step), hostProcess, began, now, separator)
	}
}
