package limit

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// MemoryInUse is what Go holds of the machine's memory, in bytes.
func MemoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// tuneCollector has garbage collected before it counts against a budget, which may be 0 for none.
// It returns a function that restores the collector's settings.
func tuneCollector(budget int64) (restore func()) {
	oldLimit := debug.SetMemoryLimit(-1) // a negative limit only reads it
	if budget > 0 {
		debug.SetMemoryLimit(min(oldLimit, budget/4*3))
	}
	if os.Getenv("GOGC") != "" {
		return func() { debug.SetMemoryLimit(oldLimit) }
	}
	// What a job keeps is mostly numbers, so collecting twice as often as usual costs little.
	oldPercent := debug.SetGCPercent(50)
	return func() {
		debug.SetGCPercent(oldPercent)
		debug.SetMemoryLimit(oldLimit)
	}
}
