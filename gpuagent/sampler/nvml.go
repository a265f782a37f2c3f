//go:build linux && cgo

package sampler

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// pollGPUs reports on the listed GPUs for ever, or returns if there are none.
func pollGPUs(list string, every time.Duration, report func(reading)) {
	result := nvml.Init()
	if result == nvml.ERROR_LIBRARY_NOT_FOUND {
		return // a host without GPUs
	}
	var count int
	if result == nvml.SUCCESS {
		count, result = nvml.DeviceGetCount()
	}
	if result != nvml.SUCCESS {
		report(reading{Problem: fmt.Sprintf("GPUs are not sampled: NVML says %q", result.Error())})
		return
	}
	uuids := make([][]string, count)
	if strings.Contains(list, "-") { // only a UUID has a dash
		for index := range uuids {
			uuids[index] = uuidsOf(index)
		}
	}
	offered := available()
	var polls sync.WaitGroup
	for _, index := range visible(list, uuids) {
		polls.Go(func() { // a GPU that hangs does not hold up the others
			device, result := nvml.DeviceGetHandleByIndex(index)
			if result != nvml.SUCCESS {
				report(reading{Problem: fmt.Sprintf("GPU %d is not sampled: NVML says %q", index, result.Error())})
				return
			}
			var uuid string
			if own := uuidsOf(index); len(own) > 0 {
				uuid = own[0]
			}
			go watchXids(device, func(xid values) { report(reading{GPU: index, UUID: uuid, Values: xid}) })
			tick := time.Tick(every)
			for {
				report(reading{GPU: index, UUID: uuid, Values: read(device, offered)})
				<-tick
			}
		})
	}
	polls.Wait()
}

// driverHas reports whether the driver has some functions. Calling one that it lacks would end the process.
func driverHas(symbols ...string) bool {
	for _, symbol := range symbols {
		if nvml.Extensions().LookupSymbol(symbol) != nil {
			return false
		}
	}
	return true
}

func uuidsOf(index int) (uuids []string) {
	device, result := nvml.DeviceGetHandleByIndex(index)
	if result != nvml.SUCCESS || !driverHas("nvmlDeviceGetUUID") {
		return nil
	}
	devices := []nvml.Device{device}
	if driverHas("nvmlDeviceGetMaxMigDeviceCount", "nvmlDeviceGetMigDeviceHandleByIndex") {
		slots, _ := device.GetMaxMigDeviceCount() // 0 without MIG
		for slot := range slots {
			if instance, result := device.GetMigDeviceHandleByIndex(slot); result == nvml.SUCCESS {
				devices = append(devices, instance)
			}
		}
	}
	for _, d := range devices {
		if uuid, result := d.GetUUID(); result == nvml.SUCCESS {
			uuids = append(uuids, uuid)
		}
	}
	return uuids
}

// field is one way to get a metric.
type field struct {
	metric, symbol string
	perUnit        float64
	get            func(nvml.Device) (uint64, nvml.Return)
}

// fields may list several ways to get one metric. The first that works is used.
var fields = []field{
	{"gpu.utilization_pct", "nvmlDeviceGetUtilizationRates", 1, func(d nvml.Device) (uint64, nvml.Return) {
		rates, result := d.GetUtilizationRates()
		return uint64(rates.Gpu), result
	}},
	// Unlike the first version, the second leaves out what the driver reserves, as nvidia-smi does.
	{"gpu.memory_used_bytes", "nvmlDeviceGetMemoryInfo_v2", 1, func(d nvml.Device) (uint64, nvml.Return) {
		memory, result := d.GetMemoryInfo_v2()
		return memory.Used, result
	}},
	{"gpu.memory_used_bytes", "nvmlDeviceGetMemoryInfo", 1, func(d nvml.Device) (uint64, nvml.Return) {
		memory, result := d.GetMemoryInfo()
		return memory.Used, result
	}},
	{"gpu.power_w", "nvmlDeviceGetPowerUsage", 1000, func(d nvml.Device) (uint64, nvml.Return) {
		milliwatts, result := d.GetPowerUsage()
		return uint64(milliwatts), result
	}},
	{"gpu.sm_clock_mhz", "nvmlDeviceGetClockInfo", 1, func(d nvml.Device) (uint64, nvml.Return) {
		mhz, result := d.GetClockInfo(nvml.CLOCK_SM)
		return uint64(mhz), result
	}},
	{"gpu.throttle_reasons", "nvmlDeviceGetCurrentClocksEventReasons", 1, nvml.Device.GetCurrentClocksEventReasons},
	{"gpu.throttle_reasons", "nvmlDeviceGetCurrentClocksThrottleReasons", 1, nvml.Device.GetCurrentClocksThrottleReasons},
}

func available() (offered []field) {
	for _, f := range fields {
		if driverHas(f.symbol) {
			offered = append(offered, f)
		}
	}
	return offered
}

func read(device nvml.Device, offered []field) values {
	sample := values{}
	for _, f := range offered {
		if _, done := sample[f.metric]; done {
			continue
		}
		// NVML's "not available" is -1 in an unsigned field.
		value, result := f.get(device)
		if result == nvml.SUCCESS && value != math.MaxUint32 && value != math.MaxUint64 {
			sample[f.metric] = float64(value) / f.perUnit
		}
	}
	return sample
}
