package vigil

import (
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"stallwatch/gpuagent/record"
	"stallwatch/internal/training/trouble"
)

// The first samples come close together, so that a fast leak shows before it kills the job.
const (
	earlySamples = 60
	earlyEvery   = time.Second
	laterEvery   = 10 * time.Second
)

// memoryMeter samples what the trainers hold of the host's memory, once they take steps.
type memoryMeter struct {
	samples int
	dueAt   int64
}

func (m *memoryMeter) sample(source *record.Source, now int64, trainers []*process) []byte {
	if now < m.dueAt || len(trainers) == 0 {
		return nil
	}
	var held int64
	for _, p := range trainers {
		own := residentBytes(p.hostPID)
		if p.Steps == 0 || !p.isLive() || own == 0 {
			return nil
		}
		held += own
	}
	host, err := mem.VirtualMemory()
	if err != nil {
		return nil
	}
	m.samples++
	m.dueAt = now + int64(laterEvery)
	if m.samples < earlySamples {
		m.dueAt = now + int64(earlyEvery-tickEvery/2)
	}
	room := min(int64(host.Available), cgroupRoom())
	return source.Metric(trouble.MemoryRecord, trainers[0].Rank, now, float64(held), record.Attrs{"room": room})
}
