package sampler

import (
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

// The kernel counts CPU time in hundredths of a second, so a share of a shorter time than this is mostly rounding.
const shortestInterval = 100 * time.Millisecond

// counter is a pair of running totals in seconds, such as the time that the CPUs were busy and their whole time.
type counter struct{ part, whole float64 }

// hostMeter turns the kernel's running totals into shares of the time since the last reading.
type hostMeter struct {
	began, lastRead time.Time
	last            map[string]counter
}

func newHostMeter() *hostMeter {
	m := &hostMeter{began: time.Now(), lastRead: time.Now()}
	m.last = m.counters()
	return m
}

func (m *hostMeter) read() values {
	sample := values{}
	if time.Since(m.lastRead) >= shortestInterval {
		now := m.counters()
		sample = shares(m.last, now)
		m.last = now
		m.lastRead = time.Now()
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		sample["host.memory_used_bytes"] = float64(memory.Total - memory.Available)
	}
	return sample
}

// shares are percentages with two decimals.
func shares(before, now map[string]counter) values {
	percentages := values{}
	for name, c := range now {
		b, wasRead := before[name]
		if wasRead && c.whole > b.whole {
			share := (c.part - b.part) / (c.whole - b.whole)
			share = min(max(share, 0), 1)
			percentages[name] = math.Round(1e4*share) / 100
		}
	}
	return percentages
}

var pressureTotal = regexp.MustCompile(`(?m)^some .*total=(\d+)$`)

func (m *hostMeter) counters() map[string]counter {
	counters := map[string]counter{}
	if times, err := cpu.Times(false); err == nil && len(times) == 1 {
		t := times[0]
		busy := t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal // User includes Guest
		counters["host.cpu_pct"] = counter{busy, busy + t.Idle + t.Iowait}
	}
	for _, resource := range []string{"cpu", "memory", "io"} {
		text, _ := os.ReadFile("/proc/pressure/" + resource) // many kernels have none
		if match := pressureTotal.FindSubmatch(text); match != nil {
			microseconds, _ := strconv.ParseFloat(string(match[1]), 64)
			counters["host.pressure_"+resource+"_pct"] = counter{microseconds / 1e6, time.Since(m.began).Seconds()}
		}
	}
	return counters
}
