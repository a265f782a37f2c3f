//go:build !linux || !cgo

package sampler

import (
	"os"
	"time"
)

// pollGPUs has no NVML in this build. It says so only where there is a driver to miss.
func pollGPUs(_ string, _ time.Duration, report func(reading)) {
	if _, err := os.Stat("/dev/nvidiactl"); err == nil {
		report(reading{Problem: "GPUs are not sampled: this gpuagent was built without cgo"})
	}
}
