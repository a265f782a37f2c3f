//go:build linux && cgo

package sampler

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"stallwatch/internal/training/trouble"
)

// watchXids reports the number of each critical error of a GPU. It returns if the driver cannot tell of those.
func watchXids(device nvml.Device, report func(values)) {
	if !driverHas("nvmlEventSetCreate", "nvmlDeviceRegisterEvents", "nvmlEventSetWait_v2") {
		return
	}
	events, result := nvml.EventSetCreate()
	if result != nvml.SUCCESS || device.RegisterEvents(nvml.EventTypeXidCriticalError, events) != nvml.SUCCESS {
		return
	}
	const waitMS = 5000
	for {
		event, result := events.Wait(waitMS)
		if result == nvml.SUCCESS {
			report(values{trouble.XidRecord: float64(event.EventData)})
		}
		if result != nvml.ERROR_TIMEOUT { // a broken GPU may report without a pause
			time.Sleep(time.Second)
		}
	}
}
