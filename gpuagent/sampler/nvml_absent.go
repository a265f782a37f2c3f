//go:build !linux || !cgo

package sampler

import (
	"os"
	"time"
)

// pollGPUs samples nothing, since this build has no NVML. It says so only on a host that has NVIDIA's driver.
func pollGPUs(_ string, _ time.Duration, report func(reading)) {
	if _, err := os.Stat("/dev/nvidiactl"); err == nil {
		report(reading{Problem: "GPUs are not sampled: this gpuagent was built without cgo"})
	}
}
